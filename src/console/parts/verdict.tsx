import type { ComponentChildren } from 'preact';
import type { Condition } from '../condition.js';

/** The one line at the top of a view that says whether all is well. */
export function Verdict({
  severity,
  children,
}: Pick<Condition, 'severity'> & { children: ComponentChildren }) {
  return <p class={`verdict tone-${severity}`}>{children}</p>;
}
