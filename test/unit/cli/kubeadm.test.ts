import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { root } from '../../../cli/commands/index.js';
import { helpFor } from '../../../cli/frame/help.js';
import { locate } from '../../../cli/frame/locate.js';
import { parseYamlDocuments } from '../../../lib/base/yaml/parse.js';
import { programTest } from '../../hosts/index.js';
import { kubeadm, scratch, tkadm, VERSION } from './support.js';

async function missingBeneath(path: string[]): Promise<string[]> {
  const name = path.join(' ');
  const located = await locate(root, path);
  if (located.words.length > 0) return [name];
  const { stdout } = await kubeadm(...path, '--help');
  const [, flagList = ''] = stdout.split(/^Flags:$/m);
  const flags = [...flagList.matchAll(/^ {2}(?:(-\w), | {4})(--[\w-]+)/gm)].flatMap((match) => match.slice(1));
  const shown =
    (await helpFor(located))
      .match(/^ {2}(-\w,? | {4})(--[\w-]+)?/gm)
      ?.join(' ')
      .split(/[ ,]+/) ?? [];
  const missing = flags.filter((flag) => flag && !shown.includes(flag));
  const found = missing.map((flag) => `${name} ${flag}`);
  const children = /^Available Commands:\n(.*?)\n\n/ms.exec(stdout)?.[1]?.match(/(?<=^ {2})\S+/gm) ?? [];
  for (const child of children) found.push(...(await missingBeneath([...path, child])));
  return found;
}

programTest("every command, phase and flag in kubeadm's help is in tkadm's", async (t) => {
  t.timeout(120_000);
  t.deepEqual(await missingBeneath([]), []);
});

programTest('images are listed as kubeadm lists them, in every format', async (t) => {
  t.timeout(120_000);
  const file = join(await scratch(t), 'template');
  await writeFile(file, '{{.kind}} {.kind}\n');
  for (const format of [
    'text',
    'json',
    'yaml',
    'jsonpath={.images}',
    'jsonpath={.images[*]}|{.images[-1]}|{.images[1:3]}|{.none}',
    'jsonpath={range .images[*]}{@}{"\\n"}{end}',
    'jsonpath-as-json={.images[0]}',
    'go-template={{.}} {{.none}} {{len .images}} {{index .images 1}}',
    'template={{range .images -}} {{if ne . "x"}}{{println . $.kind}}{{else}}no{{end}}{{end}}',
    `go-template-file=${file}`,
  ]) {
    const line = ['config', 'images', 'list', VERSION, '-o', format];
    const [ours, theirs] = await Promise.all([tkadm(...line), kubeadm(...line)]);
    t.deepEqual([ours.code, ours.stdout], [0, theirs.stdout], `${format} ${ours.stderr}`);
  }
});

programTest('each tool accepts the defaults that the other prints, and their migration', async (t) => {
  t.timeout(120_000);
  const folder = await scratch(t);
  const [file, migrated] = [join(folder, 'config.yaml'), join(folder, 'migrated.yaml')];
  const kindsIn = (text: string) => parseYamlDocuments(text, 'stdout').map(({ value }) => Object(value).kind);
  const components = '--component-configs=KubeletConfiguration,KubeProxyConfiguration';
  for (const line of [['init-defaults', components], ['join-defaults'], ['reset-defaults'], ['upgrade-defaults']]) {
    const [ours, theirs] = await Promise.all([tkadm('config', 'print', ...line), kubeadm('config', 'print', ...line)]);
    t.deepEqual(kindsIn(ours.stdout), kindsIn(theirs.stdout), ours.stderr);
    await writeFile(file, ours.stdout);
    t.like(await kubeadm('config', 'validate', '--config', file), { code: 0, stdout: 'ok\n' });
    await writeFile(file, theirs.stdout);
    t.like(await tkadm('config', 'validate', '--config', file), { code: 0, stdout: 'ok\n' });
    t.like(await tkadm('config', 'migrate', '--old-config', file, '--new-config', migrated), { code: 0, stdout: '' });
    t.like(await kubeadm('config', 'validate', '--config', migrated), { code: 0, stdout: 'ok\n' });
  }
});
