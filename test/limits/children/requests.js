import { once } from 'node:events';
import { request } from 'node:http';
import { Readable } from 'node:stream';
import { json } from 'node:stream/consumers';
import { handler } from 'lastword';
import { bombs, endless } from './bombs.js';
import { MiB, runCase } from './case.js';

const ONE = '/destinations/crm/messages';
const BATCH = '/messages';

const posting = (path, chunks, headers) => async (broker) => {
  await broker.destination('crm').pause();
  const { url, token } = await broker.listen({ port: 0 });
  const outgoing = request(url + path, {
    method: 'POST',
    headers: { authorization: `Bearer ${token}`, ...headers },
  });
  Readable.from(await chunks()).pipe(outgoing);
  const [response] = await once(outgoing, 'response');
  const { code = 'accepted' } = await json(response);
  outgoing.destroy();
  return code;
};
const bomb = (path, encoding) => posting(path, bombs[encoding], { 'content-encoding': encoding });
const repeated = (before, piece, mebibytes, after) => () => [
  before,
  ...Array(mebibytes).fill(piece.repeat(MiB / piece.length)),
  after,
];

await runCase(
  {
    'an endless body': posting(ONE, endless),
    'an endless batch': posting(BATCH, endless),
    'a gzip bomb': bomb(ONE, 'gzip'),
    'a gzip bomb as a batch': bomb(BATCH, 'gzip'),
    'a brotli bomb': bomb(ONE, 'br'),
    'a batch of millions of messages': posting(
      BATCH,
      repeated('[', '{"destination":"crm","body":""},', 60, '{}]'),
    ),
    'a batch of millions of fields': posting(
      BATCH,
      repeated('[', `{${Array.from({ length: 90 }, (_, name) => `"${name}":1`)}},`, 55, '{}]'),
    ),
    'a batch with a huge field': posting(
      BATCH,
      repeated('[{"destination":"crm","body":1,"headers":[', '{},', 30, '{}]}]'),
    ),
    'a body of millions of objects': posting(ONE, repeated('[', '{},', 15, '{}]')),
  },
  { destinations: { crm: handler(() => {}) } },
);
