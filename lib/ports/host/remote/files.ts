import type { Host, StreamOptions } from '../host.js';
import { type FileOperations, LARGEST_FILE } from '../local-files.js';
import type { Channel } from './channel.js';
import { createSender, inBackground, readAhead } from './flow.js';

/** The files of the machine at the other end. */
export function remoteFiles(channel: Channel): FileOperations & Pick<Host, 'readLink'> {
  const { call } = channel;
  return {
    readFile: (path) => call('readFile', path, LARGEST_FILE),
    readStream: (path) => readStream(channel, path),
    stat: (path) => call('stat', path),
    list: (path) => call('list', path),
    realPath: (path) => call('realPath', path),
    readLink: (path) => call('readLink', path),
    writeFile: (path, content, mode) => write(channel, path, content, { mode }),
    writeStream: (path, content, options) => write(channel, path, content, options),
    makeDirectory: (path, mode) => call('makeDirectory', path, mode),
    remove: (path) => call('remove', path),
    rename: (from, to) => call('rename', from, to),
  };
}

async function* readStream(channel: Channel, path: string): AsyncGenerator<Uint8Array> {
  const key = channel.newKey();
  const call = channel.inLane(key);
  const opening = inBackground(call('openReader', key, path));
  try {
    yield* readAhead(call, 'read', key);
  } catch (error) {
    // If the file did not open, that is the cause.
    await opening;
    throw error;
  } finally {
    void inBackground(call('closeReader', key));
  }
}

/** A small file takes one round trip. The agent commits no draft of which any step has failed. */
async function write(
  channel: Channel,
  path: string,
  content: Uint8Array | AsyncIterable<Uint8Array>,
  { mode, exclusive = false }: StreamOptions,
): Promise<void> {
  const key = channel.newKey();
  const call = channel.inLane(key);
  const sender = createSender(channel, 'append', key);
  const opening = inBackground(call('openDraft', key, path, mode));
  try {
    if (content instanceof Uint8Array) await sender.send(content);
    else {
      // A stream may be costly to start, or be readable only once.
      await opening;
      for await (const chunk of content) await sender.send(chunk);
    }
    const committing = inBackground(call('commitDraft', key, exclusive));
    await sender.finish();
    await committing;
  } catch (error) {
    await call('discardDraft', key).catch(() => {});
    await opening;
    throw error;
  }
}
