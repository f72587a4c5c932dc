import type { HostPort } from '../host/port.js';
import { usualClientUrl } from './access.js';

/** etcd keeps each member in its database as JSON that starts like this. 3.5 does not add the client URLs there. */
const MEMBER = /\{"id":\d+,"peerURLs":\["(https:\/\/[^"]+)"/g;
/** More than one member takes, so that none is lost between two pieces of the file. */
const OVERLAP = 4_096;

/** Where each member that a data folder knows of is likely to listen, without a running etcd. Removed ones may be among them. */
export async function storedEndpoints(host: Pick<HostPort, 'stat' | 'readStream'>, dataDir: string): Promise<string[]> {
  const database = `${dataDir}/member/snap/db`;
  if (!(await host.stat(database))) return [];
  const peerUrls = new Set<string>();
  let text = '';
  for await (const piece of host.readStream(database)) {
    text = text.slice(-OVERLAP) + Buffer.from(piece).toString('latin1');
    for (const [, url = ''] of text.matchAll(MEMBER)) peerUrls.add(url);
  }
  return [...peerUrls].map(usualClientUrl);
}
