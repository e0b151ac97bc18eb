import { LastwordError, quote } from './errors.js';
import type { Message } from './message.js';

/** Thrown by `call` when the message settles without being delivered. */
export class DeliveryError extends LastwordError {
  override readonly name: string = 'DeliveryError';
  /** The message as it settled. (`message` is the error's text, as on every `Error`.) */
  readonly settled: Message;
  readonly fault: Message['fault'];
  readonly reply: Message['reply'];

  constructor(settled: Message) {
    super(
      'not_delivered',
      `Message ${settled.id} to ${quote(settled.destination)} ${describeEnding(settled)}`,
    );
    this.settled = settled;
    this.fault = settled.fault;
    this.reply = settled.reply;
  }
}

function describeEnding({ state, fault, supersededBy }: Message): string {
  if (state === 'faulted' && fault) return `faulted (${fault.kind}): ${quote(fault.reason, 300)}`;
  return supersededBy ? `was superseded by ${supersededBy}.` : `was ${state}.`;
}
