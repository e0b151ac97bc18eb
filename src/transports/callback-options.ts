import { z } from 'zod';
import { callable, duration, headerName, options } from '../model/options.js';
import type { Reply } from '../model/reply.js';
import type { Stored } from '../model/stored.js';
import type { Classify } from './http/classify.js';

/** A message that is being cancelled while the receiver may be working on it. */
export interface CancelledMessage<Body = unknown> {
  id: string;
  destination: string;
  entity: string | undefined;
  version: string | undefined;
  key: string;
  body: Body;
  /** The acknowledgement, which often names the job. */
  reply: Reply | undefined;
}

/**
 * The address holds a secret, which is on disk before the request leaves and is masked in stored replies. A
 * `callbackUrl` function is called for each attempt.
 */
export interface CallbackOptions<Body = unknown> {
  /** How long to wait for the callback, from the acknowledgement. */
  timeoutMs: number;
  /** `'resend'` makes another attempt while any are left. Default `'fault'`. */
  onTimeout?: 'fault' | 'resend';
  /**
   * The follow-on operation that a cancel sends. Its body is by default `{ id, entity, key }`. A function must be
   * synchronous. If it throws, `cancel` fails with `invalid_body` and changes nothing.
   */
  cancel?: {
    destination: string;
    body?: ((message: CancelledMessage<Stored<Body>>) => unknown) | string | object;
  };
  /** The values of `wsa:Action` that mark a callback as an error, beside the standard ones and Oracle's. */
  faultActions?: string[];
  /** Overrules the reading of a callback, with `'success'` or `'rejected'`. Any other verdict refuses the callback. */
  classify?: Classify;
  /** For `http()`, the header that carries the address. Default `Lastword-Callback`. */
  header?: string;
}

export const callbackOptions = options(
  {
    timeoutMs: duration.min(1),
    onTimeout: z.enum(['fault', 'resend']).optional(),
    cancel: options({ destination: z.string(), body: z.custom<string | object>().optional() }).optional(),
    faultActions: z.array(z.string()).optional(),
    classify: callable<Classify>().optional(),
    header: headerName.optional(),
  },
  '{ timeoutMs: 60_000 }',
);
