import type { Reply } from '../../../model/reply.js';

interface Cookie {
  /** `name=value`, as it was set. */
  pair: string;
  /** On the monotonic clock. */
  expiresAt: number;
}

/** The cookies of one session. They go with every request to its origin, whatever their paths. */
export class Cookies {
  readonly #cookies = new Map<string, Cookie>();

  /** Applies a reply's `Set-Cookie` lines. A server deletes a cookie by setting it with an expiry that has passed. */
  update(lines: readonly string[], { headers }: Reply): void {
    // `Expires` is by the server's clock, which ours need not agree with.
    const serverNow = Date.parse(headers.date ?? '') || Date.now();
    for (const line of lines) {
      const [pair = '', ...rest] = line.split(';').map((part) => part.trim());
      const attributes = new Map(rest.map(nameAndValue).map(([name, value]) => [name.toLowerCase(), value]));
      const key = [nameAndValue(pair)[0], attributes.get('domain'), attributes.get('path')].join(';');
      const lifeMs = lifeMsOf(attributes, serverNow);
      if (lifeMs > 0) this.#cookies.set(key, { pair, expiresAt: performance.now() + lifeMs });
      else this.#cookies.delete(key);
    }
  }

  /** Each live cookie, as `name=value`. */
  pairs(): string[] {
    const now = performance.now();
    for (const [key, { expiresAt }] of this.#cookies) if (expiresAt <= now) this.#cookies.delete(key);
    return [...this.#cookies.values()].map(({ pair }) => pair);
  }
}

function nameAndValue(text: string): [string, string] {
  const [name = '', ...value] = text.split('=');
  return [name.trim(), value.join('=').trim()];
}

/** `Max-Age` outranks `Expires`, and either is ignored if it cannot be read. */
function lifeMsOf(attributes: Map<string, string>, serverNow: number): number {
  const maxAge = attributes.get('max-age') ?? '';
  if (/^-?\d+$/.test(maxAge)) return Number(maxAge) * 1000;
  const lifeMs = Date.parse(attributes.get('expires') ?? '') - serverNow;
  return Number.isNaN(lifeMs) ? Number.POSITIVE_INFINITY : lifeMs;
}
