# `npm run proto` writes an api_pb.ts beside each api.proto.
version: v2
inputs:
  - directory: lib
plugins:
  - local: protoc-gen-es
    out: lib
    opt: [target=ts, import_extension=js]
