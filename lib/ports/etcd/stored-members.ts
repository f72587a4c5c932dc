import type { HostPort } from '../host/port.js';

/** etcd keeps each member in its database as JSON of this shape. */
const MEMBER = /\{"id":\d+,"peerURLs":\[[^\]]*\],[^{}]*?"clientURLs":\["(https:\/\/[^"]+)"/g;
/** More than one member takes, so that none is lost between two pieces of the file. */
const OVERLAP = 4_096;

/** The client URLs of the members that a data folder knows of, without a running etcd. Removed members may be among them. */
export async function storedEndpoints(host: Pick<HostPort, 'stat' | 'readStream'>, dataDir: string): Promise<string[]> {
  const database = `${dataDir}/member/snap/db`;
  if (!(await host.stat(database))) return [];
  const urls = new Set<string>();
  let text = '';
  for await (const piece of host.readStream(database)) {
    text = text.slice(-OVERLAP) + Buffer.from(piece).toString('latin1');
    for (const [, url = ''] of text.matchAll(MEMBER)) urls.add(url);
  }
  return [...urls];
}
