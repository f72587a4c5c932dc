/** What manages the cgroups of pods. */
export type CgroupDriver = 'systemd' | 'cgroupfs';
/** Labels, by name. */
export type Labels = Readonly<Record<string, string>>;

/** Which container runtime it is. */
export interface RuntimeVersion {
  /** Such as `containerd`. */
  readonly name: string;
  readonly version: string;
}

/** One thing that the runtime is or is not ready for. */
export interface RuntimeCondition {
  /** Such as `RuntimeReady` or `NetworkReady`. */
  readonly type: string;
  readonly ok: boolean;
  readonly reason: string;
  readonly message: string;
}

/** How the container runtime is doing. */
export interface RuntimeStatus {
  readonly conditions: readonly RuntimeCondition[];
  /** The pause image, if the runtime tells. */
  readonly sandboxImage?: string;
  /** Whether its own configuration asks for systemd cgroups, if it tells. */
  readonly systemdCgroups?: boolean;
}

/** What sandboxes and containers share. Times are in milliseconds since 1970. */
export interface RuntimeObject {
  readonly id: string;
  readonly name: string;
  /** How many came before it. */
  readonly attempt: number;
  readonly createdAt: number;
  /** The kubelet sets `io.kubernetes.pod.name`, `.pod.namespace`, `.pod.uid` and `.container.name`. */
  readonly labels: Labels;
  readonly annotations: Labels;
}

/** A pod, as the runtime knows it. */
export interface Sandbox extends RuntimeObject {
  readonly namespace: string;
  readonly uid: string;
  readonly state: 'ready' | 'not-ready';
}

/** A container, as the runtime lists it. */
export interface Container extends RuntimeObject {
  readonly sandboxId: string;
  readonly image: string;
  readonly state: 'created' | 'running' | 'exited' | 'unknown';
}

/** A container, with how it ran. */
export interface ContainerStatus extends Omit<Container, 'sandboxId'> {
  readonly startedAt?: number;
  readonly finishedAt?: number;
  /** Means something only once it has exited. */
  readonly exitCode: number;
  /** Such as `Error`, `OOMKilled` or `StartError`. */
  readonly reason: string;
  readonly message: string;
  readonly logPath: string;
}

/** A program to run once from an image, as root, in a pod of its own on the host's network. */
export interface Job {
  /** Of the pod. One that an earlier run left under this name is removed first. */
  readonly name: string;
  readonly image: string;
  /** No shell reads it. */
  readonly command: readonly string[];
  /** A folder of the host, which the program sees under the same path. Its log goes there too. */
  readonly folder: string;
  /** In milliseconds. */
  readonly timeout: number;
}

/** How a job ended. */
export type JobOutcome = Pick<ContainerStatus, 'exitCode' | 'reason' | 'message' | 'logPath'>;

/**
 * A container runtime, through the CRI. Actions are reported, and a dry run only reports them.
 * No answer is the error `runtime-unreachable`, and a refusal is `runtime-failed`.
 */
export interface ContainerRuntime {
  version(): Promise<RuntimeVersion>;
  status(): Promise<RuntimeStatus>;
  /** The driver that it tells the kubelet to use. An older runtime tells none, and the kubelet's own setting counts. */
  cgroupDriver(): Promise<CgroupDriver | undefined>;
  /** Nothing when the image is not on the host. */
  imageStatus(image: string): Promise<{ readonly id: string } | undefined>;
  /** Fails with `registry-unreachable` or `image-pull-failed`. */
  pullImage(image: string): Promise<void>;
  /** Those that have all these labels, newest first. */
  sandboxes(labels?: Labels): Promise<Sandbox[]>;
  /** Those that have all these labels, newest first. */
  containers(labels?: Labels): Promise<Container[]>;
  /** Nothing when the container is gone. */
  containerStatus(id: string): Promise<ContainerStatus | undefined>;
  /** Also kills its containers. What is already gone is no failure, here and below. */
  stopSandbox(sandbox: Pick<Sandbox, 'id' | 'name'>): Promise<void>;
  /** Also removes its containers. */
  removeSandbox(sandbox: Pick<Sandbox, 'id' | 'name'>): Promise<void>;
  /** Kills it after `grace` milliseconds, or at once. */
  stopContainer(container: Pick<Container, 'id' | 'name'>, options?: { readonly grace?: number }): Promise<void>;
  removeContainer(container: Pick<Container, 'id' | 'name'>): Promise<void>;
  /**
   * Runs a job to its end and removes its pod. A running kubelet would kill it as a stranger. Nothing in a dry run.
   * @internal
   */
  runJob(job: Job): Promise<JobOutcome | undefined>;
}
