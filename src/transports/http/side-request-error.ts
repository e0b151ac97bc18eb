import type { Reply } from '../../model/reply.js';

/** A token, CSRF or WSDL request was answered, but not with what it asked for. */
export class SideRequestError extends Error {
  /** Private, so that logging the error does not show it. */
  readonly #reply: Reply;

  constructor(message: string, reply: Reply) {
    super(message);
    this.#reply = reply;
  }

  /** The reply behind an error, if the error is of this class. */
  static replyOf(error: unknown): Reply | undefined {
    return error instanceof SideRequestError ? error.#reply : undefined;
  }
}
