import { expect, test } from 'vitest';
import { captured, capturedCallbacks } from '../support/captures.js';
import { stage } from './stage.js';

const INDEX_LINE =
  /^callback (?:success element=(\S+)|error code=(\S+) reason=(.*)) RelatesTo=urn:uuid:(\S+)$/;

/** The capture's headers and body, as the callback for the message with another key. */
function replay(file, capturedKey, key) {
  // Latin-1 keeps every byte of a binary attachment.
  const raw = captured(file).toString('latin1');
  expect(raw, file).toContain(capturedKey);
  const end = raw.indexOf('\r\n\r\n');
  const headers = [...raw.slice(0, end).matchAll(/^(content-type|soapaction): (.*)$/gim)].map(
    ([, ...field]) => field,
  );
  return [
    Buffer.from(raw.slice(end + 4).replaceAll(capturedKey, key), 'latin1'),
    Object.fromEntries(headers),
  ];
}

test.each(capturedCallbacks)('the captured callback %s is read as the index says', async (file, reading) => {
  const [, element, code, reason, capturedKey] = INDEX_LINE.exec(reading);
  const s = await stage('soap');
  const { id, job } = await s.start(202);
  await job.post(...replay(file, capturedKey, capturedKey));
  expect(await s.state(id), 'about another message').toBe('awaiting');

  expect(await job.post(...replay(file, capturedKey, job.key))).toEqual({ status: 202, text: '' });
  const { state, fault, reply } = await s.get(id);
  const read = fault
    ? { state, code: [fault.code, ...fault.subcodes].join('/'), reason: fault.reason }
    : { state, element: /Body><(?:\w+:)?(\w+)/.exec(reply.text())[1] };
  expect(read).toEqual(element ? { state: 'delivered', element } : { state: 'faulted', code, reason });
  expect(reply.attachments.length > 0).toBe(file.includes('binary'));
});
