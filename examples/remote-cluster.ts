// Makes a cluster of other machines, which need neither Node.js nor tkadm: node remote-cluster.js ops@cp1 ops@w1
import { connectHost, run } from 'tkadm';
import { init, join } from 'tkadm/phases';

const [first = '', ...others] = process.argv.slice(2);

await using controlPlane = await connectHost({ ssh: first });
const { joinConfig } = await run(init, { host: controlPlane });

for (const address of others) {
  await using host = await connectHost({ ssh: address });
  const { nodeName } = await run(join, { host, config: joinConfig });
  console.log(`${nodeName} has joined`);
}
