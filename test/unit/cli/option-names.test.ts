import { readdirSync, readFileSync } from 'node:fs';
import test from 'ava';
import { FLAGS_OF_OPTIONS, withFlagNames } from '../../../cli/terminal/option-names.js';
import { ignoring } from '../../../lib/node/checks/check.js';

const textsUnder = (...folders: string[]) =>
  folders.flatMap((folder) =>
    readdirSync(folder, { recursive: true })
      .filter((file) => file.endsWith('.ts') && !file.includes('schema/'))
      .map((file) => [`${folder}/${file}`, readFileSync(`${folder}/${file}`, 'utf8')]),
  );
const library = textsUnder('lib', 'phases', 'componentconfigs');

/** These build whole commands, or speak of the kubelet's own flags. */
const OTHERS = /join-command|status\/setup|kubelet\/service|diagnosis\/kubelet|host\/remote/;

test('the library names flags of the CLI only within whole commands', (t) => {
  const flags = [...Object.values(FLAGS_OF_OPTIONS), 'yes', 'rootfs', 'prune', 'state-dir', 'token'];
  const bare = new RegExp(`[ ('"]--(${flags.join('|')})(?![\\w-])`);
  const found = library.flatMap(([file, text]) =>
    OTHERS.test(file)
      ? []
      : text
          .split('\n')
          .filter(
            (line) =>
              !/^\s*(\/\/|\/?\*)/.test(line) && bare.test(line.replace(/[`'](tkadm|kubectl|kubeadm) [^`]*/g, '')),
          )
          .map((line) => `${file}: ${line.trim()}`),
  );
  t.deepEqual(found, []);
});

test('each option that the CLI renames is named by the library, and has that flag', (t) => {
  const [source, cli] = [library, textsUnder('cli/commands', 'cli/frame')].map((files) =>
    files.join().replaceAll('\\', ''),
  );
  const stale = Object.entries(FLAGS_OF_OPTIONS).filter(
    ([option, flag]) =>
      !(new RegExp(`the (option|config field) \`${option}`).test(source) || source.includes(`'${option}'`)) ||
      !new RegExp(`\\b${flag}'?: `).test(cli),
  );
  t.deepEqual(stale, []);
});

test("an option is shown as the command's flag, with its values, or else stays", (t) => {
  const hint = `Use ${ignoring(['Swap', 'Port-6443'])} or the option \`dryRun\`.`;
  t.is(
    withFlagNames(hint, ['ignore-preflight-errors', 'dry-run']),
    'Use --ignore-preflight-errors=Swap,Port-6443 or --dry-run.',
  );
  t.is(withFlagNames(hint, []), hint);
});
