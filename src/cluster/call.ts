import type { Operation } from '../engine/operation.js';
import type { Submission } from '../input/submission.js';

/** One call for one partition. A `rehearse` is refused as a `send` would be, and accepts nothing. */
export type Call =
  { operation: 'send' | 'rehearse'; submissions: Submission[] } | { operation: Operation; args: unknown };

/** The result of a call that never began, since its partition has moved. It is to be routed afresh. */
export const BOUNCED = Symbol('bounced');
