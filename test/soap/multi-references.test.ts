import { expect, test } from 'vitest';
import { envelope, service, xml } from './service.js';

const ENCODING = 'http://schemas.xmlsoap.org/soap/encoding/';
const encoded = (body) =>
  envelope(body).replace('<e:Body', `$& xmlns:enc="${ENCODING}" e:encodingStyle="${ENCODING}"`);
const answered = async (text) => (await service({}, [xml(text)])).settle();
const payloadOf = async (text) => (await answered(text)).reply.payload();

/** A result whose value `0` refers `width` times to value `1`, and so on. */
function chain(length, width) {
  const value = (_, id) => `<v id="${id}">${`<next href="#${id + 1}"/>`.repeat(width)}</v>`;
  return encoded(`<result href="#0"/>${Array.from({ length }, value).join('')}`);
}

test.each([
  [
    'values that follow the result, as Axis writes them',
    `<result><from href="#a"/><to href="#a"/></result>
     <multiRef id="a" enc:root="0" e:encodingStyle="${ENCODING}"><zip href="#b"/></multiRef>
     <multiRef id="b" enc:root="0">007</multiRef>`,
  ],
  ['a value inside the result', '<result><from id="a"><zip>007</zip></from><to href="#a"/></result>'],
])('payload() follows %s', async (_, body) => {
  expect(await payloadOf(encoded(body))).toEqual({ from: { zip: '007' }, to: { zip: '007' } });
});

test("payload() follows SOAP 1.2's references", async () => {
  const text = encoded('<result><from enc:ref="a"/><to enc:id="a"><zip>007</zip></to></result>').replace(
    'http://schemas.xmlsoap.org/soap/envelope/',
    'http://www.w3.org/2003/05/soap-envelope',
  );
  expect(await payloadOf(text)).toEqual({ from: { zip: '007' }, to: { zip: '007' } });
});

test.each(['ref', 'href'])('in SOAP 1.1, %s="7" is data, also beside an id of 7', async (name) => {
  expect(await payloadOf(encoded(`<result><customer id="7"/><product ${name}="7"/></result>`))).toEqual({
    customer: { '@id': '7' },
    product: { [`@${name}`]: '7' },
  });
});

test("a fault's detail follows references too", async () => {
  const body = '<e:Fault><detail><lock href="#a"/></detail></e:Fault><multiRef id="a"><by>7</by></multiRef>';
  expect((await answered(encoded(body))).fault.detail).toEqual({ lock: { by: '7' } });
});

test('a link in a literal reply is not taken for a reference', async () => {
  expect(await payloadOf(envelope('<result><a href="#b"/><b id="b"/></result>'))).toEqual({
    a: { '@href': '#b' },
    b: { '@id': 'b' },
  });
});

test('an id that nothing refers to is kept', async () => {
  expect(await payloadOf(encoded('<result><order id="7"/></result>'))).toEqual({ order: { '@id': '7' } });
});

test('a reference to nothing, or back to its own value, stays as it is', async () => {
  const body = '<result href="#a"/><v id="a"><self href="#a"/><lost href="#b"/></v>';
  expect(await payloadOf(encoded(body))).toEqual({ self: { '@href': '#a' }, lost: { '@href': '#b' } });
});

test.each([
  ['is 20,000 long', chain(20_000, 1)],
  ['stands for 10^30 elements', chain(30, 10)],
])('a chain of references that %s is followed only so far', async (_, text) => {
  const json = JSON.stringify(await payloadOf(text));
  expect(json.startsWith('{"next":') && json.includes('@href')).toBe(true);
  expect(json.length).toBeLessThan(16 * 1024 * 1024);
});
