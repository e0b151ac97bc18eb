import { connect } from 'node:net';
import { pipeline } from 'node:stream';
import { beforeEach, describe, expect, test, vi } from 'vitest';
import { receiver } from '../support/receiver.js';
import { ca, cert, fixture, key, secureReceiver } from '../support/secure-receiver.js';
import { protocols, sender } from './protocols.js';

const passphrase = 'fixture-passphrase';

beforeEach(() => {
  for (const name of Object.keys(process.env)) if (/_proxy$/i.test(name)) vi.stubEnv(name, undefined);
  return () => vi.unstubAllEnvs();
});

describe.each(protocols)('%s', (_, protocol) => {
  const deliver = async (url, tls) => (await sender(protocol, { url, tls, retry: false })).send();

  test('a private authority is trusted by the destination that names it, and by no other', async () => {
    const { url, callers } = await secureReceiver({ requestCert: false });
    expect((await deliver(url, { ca })).state).toBe('delivered');
    expect((await deliver(url)).attempts).toMatchObject([
      { outcome: 'transient', code: expect.stringMatching(/CERT|SIGNATURE/) },
    ]);
    expect(callers).toHaveLength(1);
  });

  test.each([
    ['PEM text', { cert: String(cert), key: String(key) }],
    ['an encrypted key', { cert, key: fixture('client-key-encrypted.pem'), passphrase }],
    ['PKCS #12', { pfx: fixture('client.pfx'), passphrase }],
  ])('a client certificate is presented from %s', async (_, identity) => {
    const { url, callers } = await secureReceiver({ requestCert: true });
    expect((await deliver(url, { ca: [ca], ...identity })).state).toBe('delivered');
    expect(callers).toEqual(['test-client']);
  });

  test('without the certificate that the receiver asks for, nothing is delivered', async () => {
    const { url, callers } = await secureReceiver({ requestCert: true });
    expect((await deliver(url, { ca })).state).toBe('faulted');
    expect(callers).toEqual([]);
  });

  test("both apply inside a proxy's tunnel too", async () => {
    const { url, port, callers } = await secureReceiver({ requestCert: true });
    const proxy = await receiver();
    const tunnels = [];
    proxy.server.on('connect', (request, socket) => {
      tunnels.push(request.url);
      socket.write('HTTP/1.1 200 OK\r\n\r\n');
      pipeline(socket, connect(port, '127.0.0.1'), socket, () => {});
    });
    vi.stubEnv('HTTPS_PROXY', proxy.url);
    expect((await deliver(url, { ca, cert, key })).state).toBe('delivered');
    expect({ tunnels, callers }).toEqual({ tunnels: [`127.0.0.1:${port}`], callers: ['test-client'] });
  });

  test.each([
    ['a file name', { ca: './ca.pem' }, 'not its name'],
    ['a certificate without its key', { cert }, 'cert and key go together'],
    ["another certificate's key", { cert, key: fixture('server-key.pem') }, /tls: .*mismatch/],
    ['a wrong passphrase', { pfx: fixture('client.pfx'), passphrase: 'wrong' }, /tls: .*mac verify/],
  ])('%s is refused when the destination is made', (_, tls, problem) => {
    expect(() => protocol({ url: 'https://127.0.0.1', tls })).toThrow(problem);
  });
});
