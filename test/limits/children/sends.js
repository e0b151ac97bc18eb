import { handler, soap } from 'lastword';
import { envelope, filling, MiB, runCase, verdict } from './case.js';

const destinations = {
  plain: handler(() => {}),
  selecting: handler(() => {}, { entity: 'id' }),
  // Paused, so nothing is sent to it.
  erp: soap({ url: 'http://127.0.0.1/' }),
};

const sending = (destination, body, options) => async (broker) => {
  await broker.destination(destination).pause();
  return verdict(broker.send(destination, body(), options?.()));
};
const withKey = (name) =>
  sending(
    'plain',
    () => 'x',
    () => ({ entity: 'a', [name]: filling('1') }),
  );
const LAUGHS = Array.from({ length: 10 }, (_, n) => `<!ENTITY e${n + 1} "${`&e${n};`.repeat(10)}">`).join('');

await runCase(
  {
    'a string one byte over the limit': sending('plain', () => 'x'.repeat(16 * MiB + 1)),
    'a string that is over it only as UTF-8': sending('plain', () => filling('é')),
    'a gigabyte of bytes': sending('plain', () => new Uint8Array(1024 * MiB)),
    'a gigabyte in an ArrayBuffer': sending('plain', () => new ArrayBuffer(1024 * MiB)),
    'a value that is over it as JSON': sending('plain', () => ({ text: 'x'.repeat(16 * MiB) })),
    'a small object that is gigabytes as XML': sending('erp', () => ({
      a: { [filling('n', MiB)]: Array(5000).fill(1) },
    })),
    'a huge entity': withKey('entity'),
    'a huge version': withKey('version'),
    'a huge idempotency key': withKey('idempotencyKey'),
    'a huge selected entity': sending('selecting', () => `<a><id>${filling('1')}</id></a>`),
    'XML that is millions deep': sending('erp', () => filling('<a>')),
    'JSON that is millions deep': sending('selecting', () => filling('[')),
    'millions of SOAP headers': sending('erp', () => envelope('<a/>', filling('<a/>'))),
    'millions of attributes': sending('erp', () => {
      let count = 0;
      const names = () => Array.from({ length: 1000 }, () => ` a${(count++).toString(36)}=""`).join('');
      return `<a${Array.from({ length: 1700 }, names).join('')}/>`;
    }),
    'a DOCTYPE with a billion laughs': sending(
      'erp',
      () => `<!DOCTYPE a [<!ENTITY e0 "ha">${LAUGHS}]><a>&e10;</a>`,
    ),

    'a body at the limit': sending('plain', () => 'x'.repeat(16 * MiB)),
    'JSON of blank space': sending('selecting', () => `{"id":1${filling(' ')}}`),
    'JSON of escapes': sending('selecting', () => `{"id":1,"text":"${filling('a\\n')}"}`),
    'XML of line ends': sending('selecting', () => `<a><id>1</id>${filling('\r', 8 * MiB)}</a>`),
    'an object of colons': sending('erp', () => ({ a: ` ${filling(':')}` })),
    'an object of escapes': sending('erp', () => ({ a: { price: 1.5, text: filling('\n', 7 * MiB) } })),

    async backlog(broker) {
      await broker.destination('plain').pause();
      const batch = Array(1000).fill({ destination: 'plain', body: 'x' });
      let code = 'accepted';
      while (code === 'accepted') code = await verdict(broker.sendMany(batch));
      return { code, pending: (await broker.stats()).plain.pending };
    },
  },
  { destinations, maxBacklog: 50_000 },
);
