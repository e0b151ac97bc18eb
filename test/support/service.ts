import { onTestFinished } from 'vitest';
import { handler } from '../../src/index.js';
import { Reply } from '../../src/model/reply.js';
import { openTestbed } from '../../src/testing/index.js';
import { Destination } from '../../src/transports/destination.js';
import { outcomeOfStatus } from '../../src/transports/http/status.js';

export const MINUTE = 60_000;

/**
 * A testbed whose destination `crm` answers as `service.answer(message)` says: with a status, with a status and
 * headers, or with `'unreachable'`. No socket is involved, so that hours pass quickly. Its alerts go to `alerts`.
 */
export async function withService(answer, options = {}) {
  const service = { answer, requests: [] };
  const alerts = [];
  const attempt = async (message, control) => {
    service.requests.push({ ...message, at: bed.now() });
    const [status, headers = {}] = [service.answer(message)].flat();
    if (status === 'unreachable')
      return { kind: 'transient', basis: 'error', code: 'ECONNREFUSED', reason: 'Refused.' };
    control.leaving();
    return outcomeOfStatus(new Reply(status, headers, new Uint8Array()), 0);
  };
  const crm = new Destination({ alerts: 'pager', ...options }, { connect: () => ({ attempt }) });
  const bed = await openTestbed({
    destinations: { crm, pager: handler(({ body }) => void alerts.push(body)) },
  });
  onTestFinished(bed.close);

  return {
    bed,
    service,
    alerts,
    advance: bed.advance,
    stats: async () => (await bed.broker.stats()).crm,
    state: async (id) => (await bed.broker.get(id)).state,
    send: async (entity, more = {}) => (await bed.broker.send('crm', 'x', { entity, ...more })).id,
    /** One message for each of the entities `${prefix}0`, `${prefix}1` and so on. */
    sendMany: (length, prefix = '') =>
      bed.broker.sendMany(
        Array.from({ length }, (_, n) => ({ destination: 'crm', body: 'x', entity: prefix + n })),
      ),
    /** Lets minutes pass, with a message that the receiver takes in each. */
    async work(minutes) {
      for (let minute = 0; minute < minutes; minute++) {
        await bed.broker.send('crm', 'x', { entity: 'good' });
        await bed.advance(MINUTE);
      }
    },
  };
}

/** An answer: this status for entities that start with `bad`, and 200 for the rest. */
export const forBad =
  (status) =>
  ({ entity = 'bad' }) =>
    entity.startsWith('bad') ? status : 200;
