import { limits } from '../../model/limits.js';

/** Rate limiters write fractions, and a gateway may repeat the header, which then reads as a list. */
const SECONDS = /^\d+(\.\d+)?(, ?\d+(\.\d+)?)*$/;
/** The three forms of an HTTP date all start with a weekday and hold a time. `Date.parse` takes far more. */
const HTTP_DATE = /^(Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? .* \d\d:\d\d:\d\d (GMT|UTC|[+-]\d{4}|\d{4})$/;
const ASCTIME = /:\d\d \d{4}$/;

/** How long a `Retry-After` header asks to wait. Junk and times that have passed ask for nothing. */
export function retryAfterMs(header: string | undefined, now: number): number | undefined {
  const text = header?.trim() ?? '';
  let waitMs = Number.NaN;
  if (SECONDS.test(text)) waitMs = Math.round(Math.max(...text.split(',').map(Number)) * 1000);
  else if (HTTP_DATE.test(text)) waitMs = Date.parse(ASCTIME.test(text) ? `${text} GMT` : text) - now;
  return waitMs > 0 ? Math.min(waitMs, limits.retryAfterMs) : undefined;
}
