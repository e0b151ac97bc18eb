import { describeWaits } from '../engine/inputs/waits.js';
import type { Operation, Router } from '../engine/operation.js';
import { unknownMessage } from '../model/errors.js';
import { isWaiting, type Wait } from '../model/wait.js';

export const waits: Operation<string, Wait[]> = {
  name: 'waits',
  isRepeatable: true,
  async run(engine, id) {
    // The round that follows the last change has then decided what leaves.
    await engine.flush();
    return engine.submit(describeWaits(id));
  },
};

/** Asks the message's owner, if it has one. */
export async function whyWaiting(router: Router, id: string): Promise<Wait[]> {
  await router.flush();
  const record = await router.readEvenIfClosing((store) => store.record(id));
  if (!record) throw unknownMessage(id);
  if (!isWaiting(record.state)) return [];
  const { isDelivered, isConfigured } = router.destination(record.destination);
  if (!isDelivered) return [{ reason: isConfigured ? 'no_owner' : 'not_configured' }];
  // Arrival numbers start at 1, and a message gets one only as it leaves the intake.
  if (record.arrival === 0) return [{ reason: 'intake' }];
  return (await router.ask({ id }, waits, id)).flat();
}
