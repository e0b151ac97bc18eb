import { useLayoutEffect, useRef } from 'preact/hooks';
import { link, type Route } from '../route.js';

interface FilterProps {
  route: Route;
  /** The route's parameter that it sets. */
  param: string;
}

const linkWith = ({ route, param }: FilterProps, value: string): string =>
  link(route.view, { ...route.params, cursor: undefined, trail: undefined, [param]: value || undefined });

/** It applies as you type, and adds nothing to the history. */
export function TextFilter({ label, ...filter }: FilterProps & { label: string }) {
  const input = useRef<HTMLInputElement>(null);
  const value = filter.route.params[filter.param] ?? '';
  // While someone types, the address is behind the input.
  useLayoutEffect(() => {
    if (input.current && input.current !== document.activeElement) input.current.value = value;
  }, [value]);
  return (
    <input
      ref={input}
      type="search"
      aria-label={label}
      placeholder={label}
      onInput={({ currentTarget }) => location.replace(linkWith(filter, currentTarget.value))}
    />
  );
}

/** `choices` has the label of each value, and the empty value is no filter. */
export function ChoiceFilter({ choices, ...filter }: FilterProps & { choices: Record<string, string> }) {
  const chosen = filter.route.params[filter.param] ?? '';
  return (
    <span class="chips">
      {Object.entries(choices).map(([value, label]) => (
        <a key={value} class="chip" href={linkWith(filter, value)} aria-current={value === chosen}>
          {label}
        </a>
      ))}
    </span>
  );
}
