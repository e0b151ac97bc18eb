import { once } from 'node:events';
import { createServer } from 'node:net';
import { describe, expect, onTestFinished, test } from 'vitest';
import { http } from '../../src/index.js';
import { toPayload } from '../../src/model/payload.js';

const OK = 'HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n';

/** Makes 20 attempts, each in the turn in which the last has ended, and returns the outcomes that were no success. */
async function failuresInARow({ leftOnNote }) {
  const server = createServer((socket) => {
    let requests = 0;
    socket.on('error', () => {});
    socket.on('data', (bytes) => {
      if (!String(bytes).endsWith('order')) return;
      if (++requests < 3) socket.write(OK);
      else if (requests === 3) socket.end(OK);
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const transport = http({ url: `http://127.0.0.1:${server.address().port}` }).connect();
  onTestFinished(async () => {
    await transport.close();
    server.close();
  });
  const delivery = { id: 'id', key: 'key', headers: {}, payload: toPayload('order') };
  const control = { aborted: false, leftOnNote, onAbort() {}, leaving() {} };
  const kinds = [];
  while (kinds.length < 20) kinds.push((await transport.attempt(delivery, control)).kind);
  return kinds.filter((kind) => kind !== 'success');
}

describe('a receiver that closes each socket after its third reply, without saying so', () => {
  test('loses no request that may be unsafe to repeat', async () => {
    expect(await failuresInARow({ leftOnNote: false })).toEqual([]);
  });

  test('loses one of those that leave on notes, and then no more', async () => {
    expect(await failuresInARow({ leftOnNote: true })).toEqual(['unknown']);
  });
});
