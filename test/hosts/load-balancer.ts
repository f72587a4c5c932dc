import { eventually } from './eventually.js';
import type { TestHost } from './host.js';
import type { Family } from './network.js';

export interface LoadBalancerOptions {
  /** The port to listen on. Choose another than 6443 to share a host with an API server. */
  port?: number;
  family?: Family;
}

/** Runs HAProxy on `host` in front of the API servers of `backends`, up or not, and returns its `address:port`. */
export async function startLoadBalancer(
  host: TestHost,
  backends: readonly TestHost[],
  { port = 6443, family = 'ipv4' }: LoadBalancerOptions = {},
): Promise<string> {
  const address = (of: TestHost): string => (family === 'ipv4' ? of.ipv4 : `[${of.ipv6}]`);
  // 401 is the answer of an API server that takes no anonymous requests.
  const config = `defaults
  mode tcp
  maxconn 1000
  timeout connect 1s
  timeout check 5s
  timeout client 1h
  timeout server 1h
  retries 3
  option redispatch 1
listen api
  bind ${address(host)}:${port}
  balance roundrobin
  option httpchk GET /readyz
  http-check expect status 200,401
  default-server check check-ssl verify none inter 1s downinter 250ms rise 1 fall 2
${backends.map((backend) => `  server ${backend.name} ${address(backend)}:6443\n`).join('')}`;
  await host.writeFile('/etc/haproxy.cfg', config);
  await host.writeFile(
    '/etc/systemd/system/haproxy.service',
    '[Service]\nExecStart=/usr/sbin/haproxy -db -f /etc/haproxy.cfg\n[Install]\nWantedBy=multi-user.target\n',
  );
  await host.sh('haproxy -c -f /etc/haproxy.cfg; systemctl enable haproxy; systemctl restart haproxy');
  await eventually(() => host.run(['ss', '-Hltn', `sport = :${port}`]), { what: 'HAProxy to listen', interval: 100 });
  return `${address(host)}:${port}`;
}
