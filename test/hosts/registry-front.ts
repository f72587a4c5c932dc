// Runs on a test host, in front of the registry there. It fails as many requests as a file says, and logs them all.
import { appendFileSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer, request } from 'node:http';

const [port, registryPort, failuresFile = '', logFile = ''] = process.argv.slice(2);

createServer((incoming, outgoing) => {
  const { method, url: path, headers } = incoming;
  const answer = (status: number, answerHeaders = {}): typeof outgoing => {
    appendFileSync(logFile, `${JSON.stringify({ method, path, status })}\n`);
    return outgoing.writeHead(status, answerHeaders);
  };
  const failures = Number(readFileSync(failuresFile, 'utf8'));
  if (failures > 0) {
    writeFileSync(failuresFile, String(failures - 1));
    answer(503).end();
    return;
  }
  const passed = request({ host: '127.0.0.1', port: registryPort, method, path, headers }, (response) =>
    response.pipe(answer(response.statusCode ?? 502, response.headers)),
  );
  incoming.pipe(passed.on('error', () => outgoing.destroy()));
}).listen(Number(port));
