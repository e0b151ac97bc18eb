import { useLive } from '../hooks.js';
import type { Live } from '../live.js';
import { When } from './basics.js';

const STATUSES: Record<Live['status'], { label: string; light?: string; hint?: string }> = {
  connecting: { label: 'Connecting' },
  streaming: { label: 'Live', light: 'on' },
  polling: {
    label: 'Polling',
    light: 'polling',
    hint: 'No WebSocket reaches the broker, so the page asks every second, and no edge lights up.',
  },
  offline: { label: 'Offline', light: 'off' },
  silent: { label: 'Not answering', light: 'off' },
  failed: { label: 'Stopped', light: 'off' },
};

const OUTAGES = {
  offline: 'The broker cannot be reached.',
  silent: 'The broker is not answering.',
  failed: 'The process that serves this page has stopped accepting and delivering.',
};

export function ConnectionLight() {
  const { label, light = '', hint } = STATUSES[useLive('connection').status];
  return (
    <span class={`connection ${light}`} title={hint}>
      {label}
    </span>
  );
}

/** Says why the page is out of date, for as long as it is. */
export function Banner() {
  const { outage, answeredAt, staleLoads, features } = useLive('connection');
  const [stale] = staleLoads.values();
  if (outage) {
    return (
      <p class="banner" role="alert">
        {OUTAGES[outage.kind]} {outage.reason} {features.replicas && 'Other replicas may still be working. '}
        {answeredAt !== undefined && (
          // The time moves every second, and a screen reader would read the alert out each time.
          <span aria-hidden>
            What you see is from <When at={answeredAt} />.
          </span>
        )}
      </p>
    );
  }
  return stale === undefined ? null : (
    <p class="banner" role="alert">
      Part of this page is out of date. {stale}
    </p>
  );
}
