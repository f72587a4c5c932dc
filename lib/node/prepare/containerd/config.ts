import { isDeepStrictEqual } from 'node:util';
import { isRecord, valueAt } from '../../../base/yaml/value.js';
import { removeTomlItems, setTomlKey, type TomlKey, type TomlValue } from '../toml.js';
import { type ConfigFile, invalidRuntimeConfig, parsed, stringsAt } from './files.js';

/** A setting of the CRI plugin: the pause image, or a key below the plugin's table. */
export type Setting = 'sandbox' | TomlKey;

/** The CRI plugin's settings across containerd's files, whichever version each is written in. */
export interface CriConfig {
  /** Whether a table in a file replaces the default table whole, as in containerd 1. */
  readonly dropsDefaults: boolean;
  /** With the edits so far. */
  files(): ConfigFile[];
  /** What the files say, or else containerd's default. */
  get(setting: Setting): unknown;
  /** What the files say. */
  written(setting: Setting): unknown;
  /** The names in a table, from all the files. */
  names(table: TomlKey): string[];
  /** Edits the file whose value counts, unless the files say so already. */
  set(setting: Setting, value: TomlValue): void;
  enable(): void;
}

const SHORT_NAME = 'cri';
const LONG_NAME = 'io.containerd.grpc.v1.cri';
/** Version 3 split the plugin. */
const IMAGES = 'io.containerd.cri.v1.images';
const RUNTIME = 'io.containerd.cri.v1.runtime';

interface Layer {
  readonly path: string;
  text: string;
  document: unknown;
}

/** @param defaultsText what `containerd config default` prints */
export function openCriConfig(files: readonly ConfigFile[], defaultsText: string): CriConfig {
  const layerOf = (file: ConfigFile): Layer => ({ ...file, document: parsed(file) });
  const defaults = layerOf({ path: 'as `containerd config default` prints it', text: defaultsText });
  const layers = files.map(layerOf);
  const [main = defaults] = layers;
  const isContainerd2 = versionOf(defaults) >= 3;
  if (isContainerd2) layers.forEach(refuseVersion1);

  function pluginOf(layer: Layer): string {
    if (isContainerd2) return versionOf(layer) === 2 ? LONG_NAME : RUNTIME;
    // containerd 1 reads all its files as the version that the last of them names.
    const version = layer === defaults ? versionOf(layer) : layers.map(versionOf).findLast(Boolean);
    return version === 2 ? LONG_NAME : SHORT_NAME;
  }

  function keyIn(layer: Layer, setting: Setting): TomlKey {
    const plugin = pluginOf(layer);
    if (setting !== 'sandbox') return ['plugins', plugin, ...setting];
    return plugin === RUNTIME ? ['plugins', IMAGES, 'pinned_images', 'sandbox'] : ['plugins', plugin, 'sandbox_image'];
  }

  const valueIn = (layer: Layer, setting: Setting): unknown => valueAt(layer.document, keyIn(layer, setting));
  const withPlugin = (): Layer[] => layers.filter((layer) => valueIn(layer, []) ?? valueIn(layer, 'sandbox'));
  /** containerd 2 merges the files' tables. In containerd 1, the last one replaces the others whole. */
  const counting = (): Layer[] => withPlugin().slice(isContainerd2 ? 0 : -1);
  const sourceOf = (setting: Setting): Layer | undefined =>
    counting().findLast((layer) => valueIn(layer, setting) !== undefined);
  const written = (setting: Setting): unknown => {
    const source = sourceOf(setting);
    return source && valueIn(source, setting);
  };
  const edit = (layer: Layer, text: string): void => void Object.assign(layer, layerOf({ path: layer.path, text }));

  return {
    dropsDefaults: !isContainerd2,
    files: () => layers.map(({ path, text }) => ({ path, text })),
    written,
    get: (setting) => written(setting) ?? valueIn(defaults, setting),
    names: (table) => [...new Set(counting().flatMap((layer) => keysOf(valueIn(layer, table))))],
    set(setting, value): void {
      if (isDeepStrictEqual(written(setting), value)) return;
      // What is written without a version is lost on the day that containerd 2 is installed.
      if (layers.every(fitsAnyVersion)) edit(main, setTomlKey(main.text, ['version'], versionOf(defaults)));
      const layer = sourceOf(setting) ?? counting().at(-1) ?? main;
      edit(layer, setTomlKey(layer.text, keyIn(layer, setting), value));
    },
    enable(): void {
      const names = [SHORT_NAME, LONG_NAME, IMAGES, RUNTIME];
      for (const layer of layers) edit(layer, removeTomlItems(layer.text, ['disabled_plugins'], names));
    },
  };
}

function versionOf({ document }: Layer): number {
  return Number(valueAt(document, ['version']) ?? 0);
}

function keysOf(table: unknown): string[] {
  return isRecord(table) ? Object.keys(table) : [];
}

/** Versions differ in how they name plugins, so a file that names neither a version nor a plugin fits them all. */
function fitsAnyVersion(layer: Layer): boolean {
  const listed = ['disabled_plugins', 'required_plugins'].flatMap((key) => stringsAt(layer.document, [key]));
  return versionOf(layer) === 0 && listed.length + keysOf(valueAt(layer.document, ['plugins'])).length === 0;
}

/** Some releases of containerd 2 follow such settings and others drop them, so no edit is right for all. */
function refuseVersion1(layer: Layer): void {
  const plugins = keysOf(valueAt(layer.document, ['plugins']));
  if (versionOf(layer) >= 2 || !plugins.some((name) => name === SHORT_NAME || name === LONG_NAME)) return;
  throw invalidRuntimeConfig(
    layer.path,
    'its CRI settings are in a file of version 1, which containerd 2 may ignore',
    `Start the file with \`version = 2\`, and name each plugin in full, as in [plugins."${LONG_NAME}"].`,
  );
}
