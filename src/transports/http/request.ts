import type { Headers } from '../../model/headers.js';

/** Some firewalls refuse a request that names no client. */
export const USER_AGENT = 'lastword';

export interface Request {
  origin: string;
  path: string;
  method: string;
  headers: Headers;
  body: Uint8Array | undefined;
  /** Collects the reply's cookies, which are otherwise dropped. */
  cookies?: string[];
}
