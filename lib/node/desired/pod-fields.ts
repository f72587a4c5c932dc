// A component's pod as fields, and back. Flags, variables, volumes and other containers go by their names.

import type { V1Container, V1EnvVar, V1Pod, V1Probe, V1Volume, V1VolumeMount } from '@kubernetes/client-node';
import { isRecord } from '../../base/yaml/value.js';
import { PORT_NAME } from '../../model/components/probes.js';
import { commandFields, commandOf, mainContainer, splitImage } from '../../model/objects/containers.js';
import { documentOf, type Field, type Fields, fieldsOf } from './fields.js';

const PROBES = ['startupProbe', 'livenessProbe', 'readinessProbe'] as const;

/** A volume, and where the component mounts it. */
export type MountedVolume = [V1Volume, ...V1VolumeMount[]];

/** What is in a list changes only as a whole. */
interface KeyedPod {
  readonly program?: string[];
  readonly flags?: Record<string, string[]>;
  readonly image?: { readonly name?: string; readonly version?: string };
  readonly variables?: Record<string, V1EnvVar[]>;
  readonly volumes?: Record<string, MountedVolume>;
  readonly containers?: Record<string, V1Container[]>;
  readonly container?: Partial<V1Container>;
  readonly pod?: V1Pod;
}

export function podFields(pod: V1Pod): Fields {
  const main = mainContainer(pod) ?? { name: '' };
  const { image = '', command, args, env, volumeMounts, ports, ...container } = main;
  const { containers = [], volumes, ...spec } = pod.spec ?? {};
  const { program, flags = [] } = commandOf(main);
  const ownPorts = ports?.filter(({ name }) => name !== PORT_NAME) ?? [];
  const mountsOf = ({ name }: V1Volume): V1VolumeMount[] => volumeMounts?.filter((mount) => mount.name === name) ?? [];
  const keyed = {
    program,
    flags: byName(flags, ({ value }) => [value]),
    image: splitImage(image),
    variables: byName(env, (variable) => [tidied(variable)]),
    volumes: byName(volumes, (volume) => [volume, ...mountsOf(volume)].map(tidied)),
    containers: byName(
      containers.filter((other) => other !== main),
      (other) => [tidied(other)],
    ),
    container: {
      ...container,
      ports: ownPorts.length > 0 ? ownPorts : undefined,
      ...Object.fromEntries(PROBES.map((kind) => [kind, withPortNumber(main[kind], main)])),
    },
    pod: { ...pod, spec },
  };
  return fieldsOf(keyed, nameOf);
}

/**
 * The pod that has these fields.
 * @param namesPort has the probes name their port, as kubeadm's do since 1.34
 */
export function podOf(fields: Iterable<Field>, namesPort: boolean): V1Pod {
  const keyed: KeyedPod = documentOf(fields);
  const { program = [], image, container, pod } = keyed;
  const flags = Object.entries(keyed.flags ?? {}).flatMap(([name, values]) => values.map((value) => ({ name, value })));
  const volumes = Object.values(keyed.volumes ?? {});
  const main: V1Container = {
    name: '',
    ...container,
    ...commandFields(program, flags),
    image: `${image?.name ?? ''}${image?.version ?? ''}`,
    env: unlessEmpty(Object.values(keyed.variables ?? {}).flat()),
    volumeMounts: unlessEmpty(volumes.flatMap(([, ...mounts]) => mounts)),
    ...Object.fromEntries(PROBES.map((kind) => [kind, usable(container?.[kind])])),
  };
  const containers = [namesPort ? withPortName(main) : main, ...Object.values(keyed.containers ?? {}).flat()];
  return { ...pod, spec: { ...pod?.spec, containers, volumes: unlessEmpty(volumes.map(([volume]) => volume)) } };
}

export function namesProbePort(pod: V1Pod): boolean {
  return mainContainer(pod)?.ports?.some(({ name }) => name === PORT_NAME) ?? false;
}

function nameOf([group, ...rest]: readonly string[]): string {
  const name = rest.join('.');
  if (group === 'flags') return `--${name}`;
  if (group === 'image') return `the image's ${name}`;
  if (group === 'variables' || group === 'volumes' || group === 'containers')
    return `the ${group.slice(0, -1)} ${name}`;
  return name || 'the program';
}

function byName<Item extends { readonly name: string }>(
  items: readonly Item[] | null | undefined,
  valuesOf: (item: Item) => unknown[],
): Record<string, unknown[]> | undefined {
  const groups = new Map<string, unknown[]>();
  for (const item of items ?? []) groups.set(item.name, [...(groups.get(item.name) ?? []), ...valuesOf(item)]);
  return groups.size > 0 ? Object.fromEntries(groups) : undefined;
}

/** In one spelling: with sorted keys, and without the values that Kubernetes takes for none. */
function tidied(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(tidied);
  if (!isRecord(value)) return value;
  const isSet = ([key, field]: [string, unknown]): boolean =>
    (field ?? '') !== '' && !(key === 'readOnly' && field === false);
  const entries = Object.entries(value).filter(isSet);
  return Object.fromEntries(entries.sort(([a], [b]) => (a < b ? -1 : 1)).map(([key, field]) => [key, tidied(field)]));
}

function withPortNumber(probe: V1Probe | undefined, { ports }: V1Container): V1Probe | undefined {
  const numberOf = (port: string | number): string | number =>
    ports?.find(({ name }) => name === port)?.containerPort ?? port;
  const { httpGet, tcpSocket } = probe ?? {};
  return (
    probe && {
      ...probe,
      httpGet: httpGet && { ...httpGet, port: numberOf(httpGet.port) },
      tcpSocket: tcpSocket && { ...tcpSocket, port: numberOf(tcpSocket.port) },
    }
  );
}

function withPortName(container: V1Container): V1Container {
  const [port] = PROBES.flatMap((kind) => container[kind]?.httpGet?.port ?? []);
  if (typeof port !== 'number' || container.ports?.some(({ containerPort }) => containerPort === port))
    return container;
  const named = (probe: V1Probe | undefined): V1Probe | undefined =>
    probe?.httpGet?.port === port ? { ...probe, httpGet: { ...probe.httpGet, port: PORT_NAME } } : probe;
  return {
    ...container,
    ports: [{ name: PORT_NAME, containerPort: port, protocol: 'TCP' }, ...(container.ports ?? [])],
    ...Object.fromEntries(PROBES.map((kind) => [kind, named(container[kind])])),
  };
}

/** A probe must have exactly one check. Fields from two sources can leave it with two, or with none. */
function usable(probe: V1Probe | undefined): V1Probe | undefined {
  const { httpGet, ...others } = probe ?? {};
  if (others.tcpSocket || others.exec || others.grpc) return others;
  return httpGet?.port === undefined ? undefined : probe;
}

function unlessEmpty<Item>(items: Item[]): Item[] | undefined {
  return items.length > 0 ? items : undefined;
}
