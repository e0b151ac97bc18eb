import { expect, test } from 'vitest';
import { captured, capturedReplies } from '../support/captures.js';
import { replay } from './service.js';

test.each(capturedReplies)('the captured reply %s is read as the index says', async (file, reading) => {
  const expected = reading.replace(/ RelatesTo=.*/, '');
  const { state, fault, reply, attempts, now } = await replay(captured(file), {
    oneWay: file.includes('oneway') || undefined,
  });
  const [{ outcome, code, nextAt }] = attempts;

  if (expected.startsWith('fault')) {
    const codes = [fault.code, ...(fault.subcodes ?? [])].join('/');
    expect(`fault code=${codes} reason=${fault.reason.replace(/\s+/g, ' ')}`).toBe(expected);
    expect(fault.kind).toBe('rejected');
  } else if (expected.startsWith('result')) {
    expect(state).toBe('delivered');
    expect(reply.text()).toMatch(new RegExp(`Body><(\\w+:)?${expected.split('=')[1]}\\b`));
    expect(reply.payload()).toEqual({ return: expect.stringMatching(/^(ok:|AAECAwQF)/) });
  } else if (expected.startsWith('accepted')) {
    expect([state, reply.payload()]).toEqual(['delivered', {}]);
  } else {
    const [, status] = /^http error (\d+)/.exec(expected) ?? [];
    const kind = /unknown/.test(expected) ? 'unknown' : /retry/.test(expected) ? 'transient' : 'rejected';
    expect([outcome, code]).toEqual([kind, status ? `HTTP ${status}` : 'unreadable_reply']);
    expect(state).toBe(kind === 'rejected' ? 'faulted' : 'retrying');
    if (expected.endsWith('after 120s')) expect(nextAt - now).toBe(120_000);
  }
});
