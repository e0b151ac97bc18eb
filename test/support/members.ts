import { onTestFinished } from 'vitest';
import { toPayload } from '../../src/model/payload.js';
import { SharedSockets } from '../../src/transports/http/shared-sockets.js';

/** A group's limits, without a broker. */
export function groupLimits({ maxIdle = 100, network = 'any', maxReplyBytes = 65_536 } = {}) {
  const sockets = new SharedSockets(maxIdle);
  onTestFinished(() => sockets.close());
  return { network, maxReplyBytes, sockets };
}

/** Connects a member, makes one attempt and closes the member. Its socket is then back among the idle ones. */
export async function attemptAsMember(destination, group) {
  const transport = destination.connect(group);
  const delivery = { id: 'id', key: 'key', headers: {}, payload: toPayload('<order/>') };
  const outcome = await transport.attempt(delivery, { aborted: false, onAbort() {}, leaving() {} });
  await transport.close?.();
  await new Promise(setImmediate);
  return outcome;
}
