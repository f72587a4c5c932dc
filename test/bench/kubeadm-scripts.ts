// What an operator would run on a workstation in place of `tkadm cluster apply`.

import type { TestHost } from '../hosts/host.js';

export interface Machines {
  controlPlanes: readonly TestHost[];
  workers: readonly TestHost[];
}

const namesOf = (hosts: readonly TestHost[]): string => hosts.map(({ name }) => name).join(' ');

function prelude({ controlPlanes: [first, ...others], workers }: Machines): string {
  return `first=${first.name} others='${namesOf(others)}' workers='${namesOf(workers)}'
on() { host=$1; shift; ssh "ops@$host" sudo "$@"; }
k() { on $first kubectl --kubeconfig=/etc/kubernetes/admin.conf "$@"; }`;
}

/** Creates the cluster, joins all other hosts at once, and waits until they are Ready. */
export function creationScript(machines: Machines, version: string, endpoint: string): string {
  return `${prelude(machines)}
on $first kubeadm init --kubernetes-version=v${version} --control-plane-endpoint=${endpoint} \\
  --pod-network-cidr=10.244.0.0/16 --upload-certs >/tmp/printed
join=$(tr -d '\\\\\\n' </tmp/printed | grep -o 'kubeadm join .* --certificate-key [0-9a-f]*')
for host in $others; do on $host $join & jobs="$jobs $!"; done
for host in $workers; do on $host \${join%--control-plane*} & jobs="$jobs $!"; done
k apply -f - </root/infra/cni/network.yaml
for job in $jobs; do wait $job; done
for host in $first $others $workers; do nodes="$nodes node/$host"; done
until k wait --for=condition=Ready --timeout=5m $nodes; do sleep 0.2; done`;
}

/** Upgrades the control planes' components, and then drains each node in turn to give it the new kubelet. */
export function upgradeScript(machines: Machines, version: string, programs: { kubeadm: string; kubelet: string }) {
  return `${prelude(machines)}
# A control plane's new kubelet starts its static pods again, and the API falters meanwhile.
patiently() { for try in $(seq 60); do "$@" && return; sleep 1; done; return 1; }
new_kubelet() {
  on $1 tee /opt/bin/kubelet.new <${programs.kubelet} >/dev/null
  on $1 "sh -ec 'cd /opt/bin; chmod 755 kubelet.new; mv kubelet.new kubelet; systemctl restart kubelet'"
  patiently k wait --for=jsonpath={.status.nodeInfo.kubeletVersion}=v${version} --timeout=5m node/$1
  patiently k wait --for=condition=Ready --timeout=5m node/$1
  patiently k uncordon $1
}
drain() { patiently k drain $1 --ignore-daemonsets --delete-emptydir-data; }
on $first ${programs.kubeadm} upgrade apply v${version} --yes
for node in $others; do on $node ${programs.kubeadm} upgrade node; done
for node in $first $others; do drain $node; new_kubelet $node; done
for node in $workers; do drain $node; patiently on $node ${programs.kubeadm} upgrade node; new_kubelet $node; done`;
}
