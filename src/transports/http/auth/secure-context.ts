import { createHash } from 'node:crypto';
import { createSecureContext, type SecureContext, type SecureContextOptions } from 'node:tls';
import { serialize } from 'node:v8';

/** The contexts that are in use, by a digest of their settings. */
const contexts = new Map<string, WeakRef<SecureContext>>();
const unused = new FinalizationRegistry<string>((digest) => {
  if (!contexts.get(digest)?.deref()) contexts.delete(digest);
});

/**
 * Equal settings give the same context. A group's members often all have one client certificate, and they then
 * parse it once and share their sockets.
 */
export function secureContextOf(settings: SecureContextOptions): SecureContext {
  const digest = createHash('sha256').update(serialize(settings)).digest('base64');
  let context = contexts.get(digest)?.deref();
  if (!context) {
    context = createSecureContext(settings);
    contexts.set(digest, new WeakRef(context));
    unused.register(context, digest);
  }
  return context;
}
