import { z } from 'zod';
import { options } from '../model/options.js';
import { DEFAULT_PORT } from '../model/wire.js';

/**
 * A login that can only send, and get or wait for what it sent. Any other route or destination gets a 403, and another
 * login's message is `unknown_message`. Its own messages come without the `error`, `detail`, `excerpt` and `batch` of their
 * attempts, and have `supersededBy` only if that message is its own too.
 */
export interface SenderOptions {
  /** At least 16 characters, and used by no other login. */
  token: string;
  /** The destinations that it may send to, and the topics that it may publish to. */
  to: readonly string[];
  /**
   * Keeps its messages and idempotency keys its own when its token changes. Logins of one name share them. The default is
   * a hash of the token. An operator sees a key as `sender/<name>/=<key>`, or with `#` and a stand-in if the sender gave
   * none or the whole would pass 1 KiB.
   */
  name?: string;
  /** The headers that its messages may carry, beside `content-type` and trace context. */
  headers?: readonly string[];
}

export interface AccessOptions {
  /** Allows everything. It is printable ASCII with no spaces, and one is generated if none is given. */
  token?: string;
  /** Allows look-ups, the stream and metrics, and nothing that changes anything. */
  readToken?: string;
  /** Logins for programs that only send. */
  senders?: readonly SenderOptions[];
  /** The names by which the server is reached, without ports, beside `localhost`, IP addresses and `host`. */
  allowedHosts?: readonly string[];
  /** The origins of web pages that may call it, such as `https://ops.example`, beside its own. They get CORS headers. */
  allowedOrigins?: readonly string[];
  /** Serves the callback endpoint and nothing else, for a port or a path that the outside can reach. */
  only?: 'callbacks';
}

export interface ListenOptions extends AccessOptions {
  /** Default 7447. With 0, any free port. */
  port?: number;
  /** Default `127.0.0.1`. */
  host?: string;
}

export interface MountOptions extends AccessOptions {
  /** The path under which the routes lie, from the server's root. Default `/lastword`. */
  prefix?: string;
}

const token = z.string().regex(/^[\x21-\x7e]+$/, 'expected printable ASCII with no spaces');

const sender = options(
  {
    token: token.min(16, 'expected at least 16 characters, such as "openssl rand -hex 16" prints'),
    to: z
      .array(z.string(), "expected a list of destinations, such as ['crm']")
      .min(1, 'expected at least one destination'),
    name: z
      .string()
      .regex(/^[\w.-]{1,64}$/, 'expected up to 64 letters, digits, dots, dashes and underscores')
      .optional(),
    headers: z.array(z.string().toLowerCase()).optional(),
  },
  "{ token, to: ['crm'] }",
);

const accessShape = {
  token: token.optional(),
  readToken: token.optional(),
  senders: z.array(sender).default([]),
  only: z.literal('callbacks').optional(),
  allowedHosts: z
    .array(
      z
        .string()
        .regex(/^[\w.-]+$/, 'expected a host name with no port')
        .toLowerCase(),
    )
    .default([]),
  allowedOrigins: z
    .array(
      z
        .url({ protocol: /^https?$/, error: 'expected an origin such as https://ops.example' })
        .transform((url) => new URL(url).origin),
    )
    .default([]),
};

export const listenOptions = options(
  {
    port: z.int().min(0).max(65_535).default(DEFAULT_PORT),
    host: z.string().min(1).default('127.0.0.1'),
    ...accessShape,
  },
  '{ port: 7447 }',
);

export const mountOptions = options(
  {
    prefix: z
      .string()
      .regex(/^(\/[\w.~-]+)*\/?$/, 'expected a path such as /lastword')
      .transform((prefix) => prefix.replace(/\/$/, ''))
      .default('/lastword'),
    ...accessShape,
  },
  "{ prefix: '/lastword' }",
);
