import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Reply } from '../../src/model/reply.js';
import { finishNow } from '../../src/model/work.js';
import { packReply, unpackReply } from '../../src/store/replies.js';
import { outcomeOf, read } from '../../src/transports/soap/reading.js';
import { SOAP } from '../../src/xml/namespaces.js';
import { treeOf, XML_TOKENS, xml, xmlContent, xmlText } from './documents.js';
import { forAll, mutated } from './fuzz.js';

const envelope = (content) =>
  `<s:Envelope xmlns:s="${SOAP['1.1']}" xmlns:p="urn:p"><s:Body>${content}</s:Body></s:Envelope>`;
const fault = (reason, detail) =>
  envelope(
    `<s:Fault><faultcode>s:Client</faultcode><faultstring>${reason}</faultstring><detail>${detail}</detail></s:Fault>`,
  );
const replies = fc.oneof(
  xml.map(envelope),
  fc.tuple(xmlText, xmlContent).map(([reason, detail]) => fault(reason, detail)),
);
const outcome = (body, type = 'text/xml') =>
  finishNow(
    outcomeOf(finishNow(read(new Reply(200, { 'content-type': type }, Buffer.from(body)))), undefined, 0),
  );

const MULTIPART = 'multipart/related; boundary="frontier"; start="<root>"';
const part = (id, bytes, encoding = 'binary') =>
  Buffer.concat([
    Buffer.from(`--frontier\r\nContent-ID: <${id}>\r\nContent-Transfer-Encoding: ${encoding}\r\n\r\n`),
    Buffer.from(encoding === 'base64' ? Buffer.from(bytes).toString('base64') : bytes),
    Buffer.from('\r\n'),
  ]);
const multipart = (parts) => Buffer.concat([...parts, Buffer.from('--frontier--\r\n')]);

test('a fault is a rejection with its code and reason, whatever its detail holds', () =>
  forAll([xmlText, xmlContent], (reason, detail) =>
    expect(outcome(fault(`!${reason}`, detail))).toMatchObject({
      kind: 'rejected',
      code: 's:Client',
      reason: treeOf(`<a>!${reason}</a>`).text.trim(),
    }),
  ));

test('a fault of megabytes keeps its code and the start of its reason', () => {
  expect(outcome(fault('No.', '<a/>'.repeat(200_000)))).toMatchObject({
    code: 's:Client',
    reason: 'No.',
    detail: '(too long to keep)',
  });
  expect(outcome(fault('&lt;No.'.repeat(200_000), '')).reason).toMatch(/^<No\.<No\./);
});

test('a reply that is cut short is never a success or a rejection', () =>
  forAll([replies, fc.noBias(fc.nat())], (reply, cut) =>
    expect(outcome(reply.slice(0, cut % reply.length)).kind).toBe('unknown'),
  ));

test('a mangled reply has an outcome, and a payload if that is success', () =>
  forAll([mutated(replies, XML_TOKENS)], (text) => {
    const { kind, reply } = outcome(text);
    expect(['success', 'rejected', 'unknown']).toContain(kind);
    if (kind === 'success') expect(reply.payload()).toBeTypeOf('object');
  }));

test('attachments come through unpacking and storing byte for byte', () => {
  const bytes = fc.oneof(
    fc.uint8Array(),
    fc.constantFrom('\r\n', '\r\n--front', '--', '\r\n\r\n').map((text) => Buffer.from(text)),
  );
  forAll(
    [xml, fc.array(fc.tuple(bytes, fc.constantFrom('binary', 'base64')), { maxLength: 3 }), fc.nat(3)],
    (payload, files, rootAt) => {
      const parts = files.map(([bytes, encoding], index) => part(index, bytes, encoding));
      const { kind, reply } = outcome(
        multipart(parts.toSpliced(rootAt, 0, part('root', envelope(payload)))),
        MULTIPART,
      );
      expect(kind).toBe('success');
      const { stored, bytes } = packReply(reply);
      const kept = unpackReply(stored, bytes);
      expect(kept.text()).toBe(envelope(payload));
      expect(kept.attachments.map(({ id, bytes }) => [id, [...bytes]])).toEqual(
        files.map(([bytes], index) => [String(index), [...bytes]]),
      );
    },
  );
});

test('a mangled multipart reply is unreadable, or has the whole envelope', () => {
  const tokens = ['\r\n', '\n', '--', '--frontier', ':', ';', '"', '\0'];
  const valid = String(multipart([part('root', envelope('<ok/>')), part('file', 'abc', 'base64')]));
  forAll(
    [
      mutated(fc.constant(valid), tokens),
      fc.oneof(fc.constant(MULTIPART), mutated(fc.constant(MULTIPART), tokens)),
    ],
    (body, type) => {
      const { kind, code, reply } = outcome(body, type);
      if (kind === 'success') expect(reply.text()).toMatch(/<s:Envelope[\s\S]*<\/s:Envelope\s*>/);
      else expect(code).toBe('unreadable_reply');
    },
  );
});
