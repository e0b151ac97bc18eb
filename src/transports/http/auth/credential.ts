import type { Headers } from '../../../model/headers.js';
import type { Reply } from '../../../model/reply.js';
import type { Request } from '../exchange.js';

/** One way of proving who is calling. A request's credentials are applied in turn. */
export interface Credential {
  /** The headers to add. If it throws, the request is not made and the outcome is transient. */
  headersFor(request: Request, key: string): Headers | Promise<Headers>;
  /** Is shown each reply to a request that it added to. */
  observe?(reply: Reply, request: Request): void;
  /** Whether the reply refused what this credential had added to `request`, and it has something newer to try. */
  renew?(reply: Reply, request: Request): boolean;
  /** What it knows that must never be stored, beside the headers that it adds. */
  secrets?: readonly string[];
}

/** Makes a request for a credential's own use. It throws if there is no reply. */
export type SideRequest = (request: Request) => Promise<Reply>;
