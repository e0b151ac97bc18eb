import type { Client, MachinesSummary } from '../client/index.js';
import { codeOf, reasonOf } from '../model/errors.js';

const INTERVAL_MS = 1000;
/** A broker that takes longer to answer counts as frozen, until it does. */
const SILENCE_MS = 3000;
/** A request on a connection that has died silently would never end. */
const TIMEOUT_MS = 15_000;

/** Why the page cannot be trusted. With `failed`, the broker answers, but its store has failed. */
export interface Outage {
  kind: 'offline' | 'silent' | 'failed';
  reason?: string;
}

export interface ProbeListener {
  answered(counts: MachinesSummary['counts']): void;
  failed(outage: Outage): void;
  refused(reason: string): void;
}

/**
 * Asks the broker for its counts every second while the page is in view, until `signal` aborts. The request waits for the
 * store, so it also finds a disk that hangs. An open WebSocket proves none of that, and may not be possible at all.
 */
export async function probe(client: Client, listener: ProbeListener, signal: AbortSignal): Promise<void> {
  while (!signal.aborted) {
    const silence = setTimeout(() => listener.failed({ kind: 'silent' }), SILENCE_MS);
    const report = await client.machineCounts({ signal: AbortSignal.timeout(TIMEOUT_MS) }).then(
      (counts) => () => listener.answered(counts),
      (error) => () => reportError(error, listener),
    );
    clearTimeout(silence);
    if (signal.aborted) return;
    report();
    await new Promise((resolve) => setTimeout(resolve, INTERVAL_MS));
    if (document.hidden)
      await new Promise((resolve) => document.addEventListener('visibilitychange', resolve, { once: true }));
  }
}

function reportError(error: unknown, listener: ProbeListener): void {
  const [code, reason] = [codeOf(error), reasonOf(error)];
  if (code === 'unauthorized') listener.refused('The broker did not accept that token.');
  else if (code === 'forbidden') listener.refused(reason);
  else if (code === 'unreachable' || code === 'broker_closed') listener.failed({ kind: 'offline' });
  else listener.failed(error instanceof DOMException ? { kind: 'silent' } : { kind: 'failed', reason });
}
