import type { SecureContext } from 'node:tls';
import { z } from 'zod';
import { reasonOf } from '../../../model/errors.js';
import { callable, options } from '../../../model/options.js';
import { plainUrl } from '../address.js';
import { secureContextOf } from './secure-context.js';

interface BasicAuth {
  type: 'basic';
  username: string;
  password: string;
}

interface BearerAuth {
  type: 'bearer';
  /** A function is called for each attempt. White space around the token is dropped. */
  token: string | (() => string | Promise<string>);
}

/**
 * The client credentials grant. A token is replaced 30 s before `expires_in` runs out, or half-way if it lasts under
 * a minute, and once on a 401. Without `expires_in` it is kept until it is refused. Attempts that need a token at the
 * same time share one fetch, which may take 30 s. The token endpoint's `Retry-After` is honoured.
 */
export interface OAuth2 {
  type: 'oauth2';
  tokenUrl: string;
  clientId: string;
  clientSecret: string;
  /** Scopes, separated by spaces. */
  scope?: string;
  /** More fields for the token request, such as `audience`. */
  params?: Record<string, string>;
  /**
   * Where the token endpoint wants the id and the secret. Default `'header'`. In the header, only `%`, `&`, `+`, `:`,
   * spaces and non-ASCII characters are form-encoded, so that SAP XSUAA's credentials read the same whether or not
   * the server decodes them.
   */
  credentialsIn?: 'header' | 'body';
}

type Pem = string | Buffer;

export interface TlsOptions {
  /** The authorities to trust, instead of the public ones. */
  ca?: Pem | Pem[];
  cert?: Pem;
  key?: Pem;
  /** PKCS #12, instead of `cert` and `key`. */
  pfx?: Buffer;
  passphrase?: string;
}

export interface AuthOptions {
  auth?: BasicAuth | BearerAuth | OAuth2;
  /**
   * A client certificate, a private authority, or both. The contents of the files, not their names. It applies
   * through a proxy's tunnel too. A key that does not fit its certificate, or a wrong passphrase, is refused when the
   * destination is made.
   */
  tls?: TlsOptions;
  /** SAP's CSRF token flow. The token is fetched from `url`, by default the request's own. */
  csrf?: boolean | { url: string };
  /** Signs each attempt as Standard Webhooks does. With several secrets, once with each. */
  signing?: { secret: string | string[] };
}

const secret = z.string().min(1);
const pem = z
  .union([z.string(), z.instanceof(Buffer)], { error: 'expected the contents of a PEM file' })
  .refine((text) => text.includes('-----BEGIN'), 'expected the contents of a PEM file, not its name');

const tls = options({
  ca: z.union([pem, z.array(pem)]),
  cert: pem,
  key: pem,
  pfx: z.instanceof(Buffer),
  passphrase: z.string(),
})
  .partial()
  .refine(({ cert, key }) => (cert === undefined) === (key === undefined), 'cert and key go together')
  .transform((given, context): SecureContext => {
    try {
      return secureContextOf(given);
    } catch (error) {
      context.addIssue({ code: 'custom', message: reasonOf(error) });
      return z.NEVER;
    }
  });

const signingSecret = z
  .string()
  .regex(/^(whsec_)?[A-Za-z\d+/]{8,}={0,2}$/, 'expected base64, perhaps after "whsec_"');

export const authShape = {
  auth: z
    .discriminatedUnion(
      'type',
      [
        options({
          type: z.literal('basic'),
          username: z.string().regex(/^[^:]*$/, 'cannot hold a colon'),
          password: z.string(),
        }),
        options({
          type: z.literal('bearer'),
          token: z.union([secret, callable<() => string | Promise<string>>()], {
            error: 'expected a token, or a function',
          }),
        }),
        options({
          type: z.literal('oauth2'),
          tokenUrl: plainUrl,
          clientId: secret,
          clientSecret: secret,
          scope: z.string().optional(),
          params: z.record(z.string(), z.string()).optional(),
          credentialsIn: z.enum(['header', 'body']).optional(),
        }),
      ],
      { error: "expected an object whose type is 'basic', 'bearer' or 'oauth2'" },
    )
    .optional(),
  tls: tls.optional(),
  csrf: z.union([z.boolean(), options({ url: plainUrl })], { error: 'expected true, or { url }' }).optional(),
  signing: options({ secret: z.union([signingSecret, z.array(signingSecret).min(1)]) }).optional(),
};
