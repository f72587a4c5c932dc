import test from 'ava';
import { withSession } from '../../../lib/engine/session.js';
import { createMemoryHost } from '../../../lib/index.js';
import { moveRepository } from '../../../lib/node/prepare/kubelet/repositories.js';

const url = (minor: number, kind = 'deb') => `https://pkgs.k8s.io/core:/stable:/v1.${minor}/${kind}/`;

/** Each text has `moving` where the minor is to change. */
const MOVED: Record<string, [string, (moving: number) => string]> = {
  'a line among comments and CRI-O': [
    'k.list',
    (moving) =>
      `# deb ${url(34)} /\r\ndeb [signed-by=/k.gpg] ${url(moving)} / # was ${url(33)}\r\ndeb https://pkgs.k8s.io/addons:/cri-o:/stable:/v1.33/deb/ /`,
  ],
  'only the newest of several': ['k.list', (moving) => `deb ${url(32)} /\ndeb ${url(moving)} /\n`],
  'a mirror without colons': ['k.list', (moving) => `deb http://mirror.example/k8s/core/stable/v1.${moving}/deb/ /\n`],
  'a mirror with escaped colons': ['k.list', (moving) => `deb http://m.example/core%3A/stable%3A/v1.${moving}/deb /\n`],
  'a stanza beside a disabled one': [
    'k.sources',
    (moving) =>
      `Types: deb\r\nURIs: ${url(34)}\r\nEnabled: no\r\n\r\nTypes: deb\r\nURIs:\r\n ${url(moving)}\r\nSuites: /\r\n`,
  ],
  'a yum repository and its key': [
    'k.repo',
    (moving) =>
      `[next]\nbaseurl=${url(34, 'rpm')}\nenabled = 0\n[kubernetes]\nname=Ünï\nbaseurl=${url(moving, 'rpm')}\ngpgkey=${url(moving, 'rpm')}repodata/repomd.xml.key\nexclude=kubelet\n`,
  ],
};

const move = (host: Awaited<ReturnType<typeof createMemoryHost>>) =>
  withSession({ host }, (session) => moveRepository(session.host, ['/none.list', '/sources'], 'v1.34.3'));

for (const [title, [name, text]] of Object.entries(MOVED)) {
  test(`the new minor goes into ${title}`, async (t) => {
    const backup = `/sources/${name}.save`;
    const host = await createMemoryHost({ files: { [`/sources/${name}`]: text(33), [backup]: text(33) } });
    t.truthy(await move(host));
    t.deepEqual([await host.readText(`/sources/${name}`), await host.readText(backup)], [text(34), text(33)]);
    t.is(await move(host), undefined);
  });
}

test('no source moves if one has the new minor already', async (t) => {
  const files = { '/sources/a.list': `deb ${url(33)} /\n`, '/sources/b.sources': `URIs: ${url(34)}\n` };
  t.is(await move(await createMemoryHost({ files })), undefined);
});
