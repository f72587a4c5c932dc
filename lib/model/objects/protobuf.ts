// The little that tkadm reads of objects as the API server keeps them in etcd.

const MAGIC = Buffer.from('k8s\0');

/** Where an API server with this `--etcd-prefix` keeps an object, such as `configmaps/kube-system/kubeadm-config`. */
export function etcdKeyOf(path: string, prefix = '/registry'): string {
  return `/${prefix}/${path}`.replace(/\/+/g, '/');
}

/** Nothing if there is no such entry, or the ConfigMap is encrypted. */
export async function configMapEntry(stored: Uint8Array | undefined, key: string): Promise<string | undefined> {
  const entries = await textsAt(stored, [2]);
  return entries?.find(([name]) => name === key)?.[1];
}

/** Nothing if there is no such Node, or it is encrypted. */
export async function nodeTaints(
  stored: Uint8Array | undefined,
): Promise<{ key: string; value?: string; effect: string }[] | undefined> {
  const taints = await textsAt(stored, [2, 5]);
  return taints?.map(([key = '', value, effect = '']) => ({ key, ...(value && { value }), effect }));
}

/** The first three fields, as text, of each message at a path of field numbers in the object. */
async function textsAt(stored: Uint8Array | undefined, path: readonly number[]): Promise<string[][] | undefined> {
  if (!stored || !MAGIC.equals(stored.subarray(0, MAGIC.length))) return undefined;
  const { BinaryReader, WireType } = await import('@bufbuild/protobuf/wire');
  const fieldsOf = (message: Uint8Array, wanted: number): Uint8Array[] => {
    const [reader, found] = [new BinaryReader(message), [] as Uint8Array[]];
    while (reader.pos < reader.len) {
      const [number, type] = reader.tag();
      if (number === wanted && type === WireType.LengthDelimited) found.push(reader.bytes());
      else reader.skip(type, number);
    }
    return found;
  };
  // The object is field 2 of an envelope.
  let messages = [stored.subarray(MAGIC.length)];
  for (const number of [2, ...path]) messages = messages.flatMap((message) => fieldsOf(message, number));
  return messages.map((message) => [1, 2, 3].map((number) => `${Buffer.concat(fieldsOf(message, number))}`));
}
