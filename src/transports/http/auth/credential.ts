import type { Headers } from '../../../model/headers.js';
import type { Reply } from '../../../model/reply.js';
import type { Request } from '../request.js';

/** One way of proving who is calling. A request's credentials are applied in turn. */
export interface Credential {
  /** The headers to add. If it throws, the request is not made and the outcome is transient. */
  headersFor(request: Request, key: string): Headers | Promise<Headers>;
  /** Called with the reply to each request that this credential added headers to. */
  observe?(reply: Reply, request: Request): void;
  /** Returns true if the reply refused this credential, and the request should be repeated with a renewed one. */
  renew?(reply: Reply, request: Request): boolean;
  /** The secrets that must never be stored, in addition to the headers that the credential adds. */
  secrets?: readonly string[];
}

/** Makes a request for a credential's own use. It throws if there is no reply. */
export type SideRequest = (request: Request) => Promise<Reply>;
