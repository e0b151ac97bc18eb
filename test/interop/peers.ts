// Each function starts a service on a free loopback port, and resolves with `{ url, stop }`. A tool that is
// missing is an error: .ci/run names the Debian packages.
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { listen } from 'soap';

const JAXWS_JAR = process.env.JAXWS_JAR ?? '/usr/share/java/jaxws-rt.jar';

export const peerFile = (name) => fileURLToPath(new URL(`peers/${name}`, import.meta.url));

export async function startJaxWs(program = 'Orders') {
  const classes = mkdtempSync(join(tmpdir(), 'lastword-jaxws-'));
  await promisify(execFile)('javac', [
    '-encoding',
    'UTF-8',
    '-cp',
    JAXWS_JAR,
    '-d',
    classes,
    peerFile(`jaxws/${program}.java`),
  ]);
  // The monitoring library is missing from Debian's jar.
  const flags = ['-Dcom.sun.xml.ws.monitoring.endpoint=false', '-cp', classes + delimiter + JAXWS_JAR];
  const { url, stop } = await startProcess('java', [...flags, `orders.${program}`]);
  return { url, stop: () => stop().then(() => rmSync(classes, { recursive: true })) };
}

export const startPhp = (router = 'orders') =>
  startProcess('php', ['-S', '127.0.0.1:0', peerFile(`php/${router}.php`)]);

export async function startNodeSoap() {
  const server = createServer((_, response) => response.writeHead(404).end());
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${server.address().port}`;
  const xml = readFileSync(peerFile('orders.wsdl'), 'utf8').replaceAll('ORIGIN', url);
  const operations = {
    submit({ id }) {
      if (id !== 'reject') return { return: `ok:${id}` };
      const Code = { Value: 'soap:Sender', Subcode: { Value: 'o:CreditLimit' } };
      throw { Fault: { Code, Reason: { Text: 'Credit limit exceeded' }, Detail: { code: 'CREDIT_LIMIT' } } };
    },
    ping() {},
  };
  const services = { OrdersService: { Soap11: operations, Soap12: operations } };
  for (const path of ['/soap11', '/soap12']) {
    await new Promise((resolve, reject) => {
      const callback = (error) => (error ? reject(error) : resolve());
      listen(server, { path, services, xml, forceSoap12Headers: path === '/soap12', callback });
    });
  }
  return { url, stop: async () => server.close().closeAllConnections() };
}

/** Runs a client on a port of orders.wsdl, and resolves with what it prints. */
const sendWith =
  (command, ...flags) =>
  async (port, address, password) => {
    const wsdl = new URL('peers/orders.wsdl', import.meta.url).href;
    return (await promisify(execFile)(command, [...flags, wsdl, port, address, password])).stdout;
  };

export const sendWithJaxWs = sendWith(
  'java',
  '-Dcom.sun.xml.ws.monitoring.client=false',
  '-cp',
  JAXWS_JAR,
  peerFile('jaxws/Sender.java'),
);
export const sendWithPhp = sendWith('php', peerFile('php/sender.php'));

/** Resolves once the program has printed its URL. */
function startProcess(command, args) {
  const child = spawn(command, args, { stdio: ['ignore', 'pipe', 'pipe'] });
  const closed = new Promise((resolve) => child.on('close', resolve));
  const stop = async () => child.kill() && closed;
  let output = '';
  return new Promise((resolve, reject) => {
    child.on('error', reject);
    closed.then(() => reject(new Error(`${command} ended before it listened:\n${output}`)));
    for (const stream of [child.stdout, child.stderr]) {
      stream.on('data', (text) => {
        output += text;
        const [url] = /http:\/\/127\.0\.0\.1:\d+(?=\D)/.exec(output) ?? [];
        if (url) resolve({ url, stop });
      });
    }
  });
}
