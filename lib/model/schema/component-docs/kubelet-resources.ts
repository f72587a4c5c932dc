import type { FieldDocs } from './shared.js';

/** How the kubelet shares out CPU, memory and disk, and what it does when they run short. */
export const KUBELET_RESOURCE_DOCS: FieldDocs = {
  cgroupDriver:
    "What manages cgroups: systemd or cgroupfs. It must match the container runtime. tkadm's default: systemd.",
  cgroupRoot: "The cgroup under which pods' cgroups are made. Default: the root cgroup.",
  cgroupsPerQOS: 'Give each pod a cgroup, under one for its quality-of-service class. Default: true.',
  cpuCFSQuota: "Enforce containers' CPU limits by throttling them. Default: true.",
  cpuCFSQuotaPeriod:
    'The period over which CPU limits are measured, from 1ms to 1s. Changing it needs the feature gate CustomCPUCFSQuotaPeriod. Default: 100ms.',
  cpuManagerPolicy:
    'With static, a container of a Guaranteed pod that asks for whole CPUs gets them to itself. Default: none.',
  cpuManagerPolicyOptions: 'Options of cpuManagerPolicy, such as full-pcpus-only: "true".',
  cpuManagerReconcilePeriod:
    'How often the kubelet checks that containers run on the CPUs assigned to them. Default: 10s.',
  enforceNodeAllocatable:
    'Which cgroups are held to their share: pods, system-reserved, kube-reserved, either of the last two with -compressible for CPU only, or none alone. Default: pods.',
  evictionHard:
    'Evict pods at once when less than this is left, such as memory.available: 300Mi. Setting one signal turns off the others, unless mergeDefaultEvictionSettings is true. Default: 100Mi of memory, 10% of nodefs, 15% of imagefs and 5% of inodes.',
  evictionMaxPodGracePeriod: 'The most seconds that a pod gets to stop when evictionSoft evicts it. Default: 0.',
  evictionMinimumReclaim:
    'How much more than the threshold an eviction frees, by signal, such as imagefs.available: 2Gi.',
  evictionPressureTransitionPeriod: 'How long a shortage must be over before the Node stops reporting it. Default: 5m.',
  evictionSoft:
    'Evict pods when less than this is left for a while, such as memory.available: 500Mi. Each signal needs an entry in evictionSoftGracePeriod.',
  evictionSoftGracePeriod: 'How long each threshold of evictionSoft may be crossed, such as memory.available: 30s.',
  kernelMemcgNotification:
    'Have the kernel announce that memory has crossed an eviction threshold, instead of polling. Default: false.',
  kubeReserved:
    'What is kept from pods for the kubelet and the container runtime, such as cpu: 200m and memory: 500Mi.',
  kubeReservedCgroup: 'The cgroup that is held to kubeReserved, if enforceNodeAllocatable asks for that.',
  kubeletCgroups: 'The absolute name of a cgroup for the kubelet itself to run in.',
  localStorageCapacityIsolation:
    "Enforce pods' limits on ephemeral storage, and the sizeLimit of emptyDir volumes. Default: true.",
  memoryManagerPolicy:
    "With Static, a Guaranteed pod's memory comes from as few NUMA nodes as possible. Default: None.",
  memoryReservationPolicy:
    'With TieredReservation, cgroup v2 protects the memory that pods request: fully for Guaranteed pods, and where it can for Burstable ones. It needs the feature gate MemoryQoS. Default: None.',
  memorySwap: "Whether pods may use the node's swap.",
  'memorySwap.swapBehavior':
    'NoSwap gives pods none. LimitedSwap gives Burstable pods a share that follows their memory requests. Default: NoSwap.',
  memoryThrottlingFactor:
    'How close to its memory limit a container gets before cgroup v2 throttles it, as a fraction. It needs the feature gate MemoryQoS. Default: 0.9, or no throttling from Kubernetes 1.37 on.',
  mergeDefaultEvictionSettings:
    'Keep the default thresholds for the signals that evictionHard leaves out. Default: false.',
  podPidsLimit:
    'How many processes and threads one pod may have. Default: -1, which leaves only the limit of the node.',
  qosReserved:
    "How much of a class's memory requests is kept from lower quality-of-service classes, such as memory: 50%. It needs the feature gate QOSReserved.",
  reservedMemory:
    'The memory of each NUMA node that the memory manager keeps from pods. It must add up to what kubeReserved, systemReserved and evictionHard keep.',
  'reservedMemory.limits': 'How much is kept of each kind, such as memory: 1Gi or hugepages-2Mi: 512Mi.',
  'reservedMemory.numaNode': 'The number of the NUMA node.',
  reservedSystemCPUs:
    'The CPUs that are kept for the system and Kubernetes, such as 0-1,4. It replaces the cpu of kubeReserved and systemReserved.',
  singleProcessOOMKill:
    'When a container runs out of memory, kill one process instead of all. Default: false on cgroup v2. On cgroup v1 it cannot be false.',
  systemCgroups: 'The absolute name of a cgroup for all processes that are in no other. It needs cgroupRoot.',
  systemReserved: 'What is kept from pods for the operating system, such as cpu: 200m and memory: 500Mi.',
  systemReservedCgroup: 'The cgroup that is held to systemReserved, if enforceNodeAllocatable asks for that.',
  topologyManagerPolicy:
    "How strictly a pod's CPUs, memory and devices must share NUMA nodes: none, best-effort, restricted or single-numa-node. Default: none.",
  topologyManagerPolicyOptions: 'Options of topologyManagerPolicy, such as prefer-closest-numa-nodes: "true".',
  topologyManagerScope:
    'Whether topologyManagerPolicy aligns each container or the whole pod: container or pod. Default: container.',
};
