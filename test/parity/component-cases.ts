import { COMPONENT_FIELDS } from '../../lib/model/schema/component-types.js';
import type { GoFields, GoType } from '../../lib/model/schema/go-types.js';
import {
  clusterDocument,
  initDocument,
  kubeletDocument,
  kubeProxyDocument,
  PATCHES_DIRECTORY,
  type ParityCase,
} from './case.js';

/** kubeadm 1.34 drops these, and tkadm passes them on. */
const AFTER_1_34 = ['defaultPodSysctls', 'memoryReservationPolicy', 'tlsCurvePreferences'];

const ZERO = { text: '', flag: false, integer: 0, number: 0, duration: '0', interval: '0s', quantity: 0 };
const SET = { text: 'a', flag: true, integer: 7, number: 3, duration: '90s', interval: '0.5h', quantity: '2048Ki' };

type Fill = (type: GoType, name: string) => unknown;

function filled(fields: GoFields | undefined, fill: Fill): Record<string, unknown> {
  const known = Object.entries(fields ?? {}).filter(([name]) => !AFTER_1_34.includes(name));
  return Object.fromEntries(known.map(([name, { type }]) => [name, fill(type, name)]));
}

/** kubeadm refuses null for most durations. */
const nulls: Fill = (type) => {
  if (type === 'duration') return undefined;
  return typeof type !== 'string' && 'fields' in type ? filled(type.fields, nulls) : null;
};

const zeros: Fill = (type) => {
  if (typeof type === 'string') return ZERO[type];
  return 'fields' in type ? filled(type.fields, zeros) : 'list' in type ? [] : {};
};

const settings: Fill = (type, name) => {
  if (name === 'timeAdded') return '2030-01-31T12:00:00Z';
  if (typeof type === 'string') return SET[type];
  if ('fields' in type) return filled(type.fields, settings);
  return 'list' in type ? [settings(type.list, name), zeros(type.list, name)] : { Key: settings(type.map, name) };
};

function everyField(title: string, fill: Fill): ParityCase {
  const kubelet = kubeletDocument(filled(COMPONENT_FIELDS.get('KubeletConfiguration'), fill));
  const kubeProxy = kubeProxyDocument(filled(COMPONENT_FIELDS.get('KubeProxyConfiguration'), fill));
  // Go reads no time from an empty text.
  const config = JSON.parse(JSON.stringify([clusterDocument(), kubelet, kubeProxy]).replace(/,?"timeAdded":""/, ''));
  return { title: `component configs with every field ${title}`, config };
}

const AWKWARD = ['::', '[::]:10249', '*', '5%', '<5%', 'on', 'y', '1e3', '0x1f', '12:30', '2030-01-31', '~', 'null']
  .concat(['a: b', 'a #b', "it's", '"a"', ' a', '-', '- a', '-a', 'a,b', '{a}', '!a', '@a', 'a\nb', 'a\tb', 'é'])
  .concat(['1_000', '.5', '+1', '1.2.3', '0-3', '?a', 'a:']);

export const COMPONENT_CASES: readonly ParityCase[] = [
  everyField('null', nulls),
  everyField('zero', zeros),
  everyField('set', settings),
  {
    title: 'component configs with awkward texts, keys and quantities',
    config: [
      clusterDocument(),
      kubeletDocument({
        allowedUnsafeSysctls: AWKWARD,
        kubeReserved: Object.fromEntries(
          ['aB', 'a_b', 'a10', 'a9', 'a-b', 'a', 'Z', 'a.b', 'ab'].map((key) => [key, '1']),
        ),
        podPidsLimit: 10_000_000,
        memoryThrottlingFactor: 0.85,
        syncFrequency: '1500ms',
        logging: { flushFrequency: 5_000_000_000 },
        reservedMemory: ['1024Mi', '1.5Gi', '1100Mi', '1000M', '0.5G', 2_000_000, '0Gi', '0.5Ki', '1000Ki'].map(
          (memory) => ({
            limits: { memory, 'hugepages-64Ki': '1Gi', 'hugepages-512Mi': '1Gi' },
          }),
        ),
      }),
      kubeProxyDocument({ bindAddress: '::', metricsBindAddress: '[::]:10249', clientConnection: { qps: 5.5 } }),
    ],
  },
  {
    title: "patches that remove and change the kubelet's zero values",
    config: [clusterDocument(), initDocument({ patches: { directory: PATCHES_DIRECTORY } })],
    patches: {
      'kubeletconfiguration0.yaml': { syncFrequency: '90s', maxPods: 0, logging: { flushFrequency: '5s' } },
      'kubeletconfiguration1+json.yaml': [
        { op: 'test', path: '/fileCheckFrequency', value: '0s' },
        { op: 'remove', path: '/httpCheckFrequency' },
      ],
    },
  },
];
