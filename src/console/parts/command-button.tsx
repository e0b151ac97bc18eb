import type { ComponentProps } from 'preact';
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { useLive } from '../hooks.js';

/** About the longest gap within a double-click. */
const REST_MS = 500;

type Props = Omit<ComponentProps<'button'>, 'onClick'> & {
  /** If it returns a promise, the button takes no click until that has settled. */
  onClick: () => unknown;
};

/**
 * The button for any command. It is hidden if the token can only read.
 *
 * It ignores the second click of a double-click, even if the first was on something else that was in its place. It also
 * rests for a moment when its label changes, as from Pause to Resume, since a press was then meant for the old one.
 */
export function CommandButton({ onClick, ...props }: Props) {
  const { permission } = useLive('connection');
  const label = typeof props.children === 'string' ? props.children : '';
  const [knownLabel, setKnownLabel] = useState(label);
  const [isRunning, setRunning] = useState(false);
  const isBusy = isRunning || label !== knownLabel;
  // Two clicks can come before the next render.
  const ignoresClicks = useRef(false);
  useLayoutEffect(() => {
    ignoresClicks.current = isBusy;
  });
  useEffect(() => {
    const timer = setTimeout(() => setKnownLabel(label), REST_MS);
    return () => clearTimeout(timer);
  }, [label]);

  const press = async ({ detail }: MouseEvent): Promise<void> => {
    if (detail > 1 || ignoresClicks.current) return;
    ignoresClicks.current = true;
    setRunning(true);
    try {
      await onClick();
    } finally {
      ignoresClicks.current = false;
      setRunning(false);
    }
  };
  // With `disabled` it would lose the keyboard's focus.
  return permission === 'write' ? (
    <button type="button" {...props} aria-disabled={isBusy} onClick={press} onKeyDown={ignoreRepeat} />
  ) : null;
}

function ignoreRepeat(event: KeyboardEvent): void {
  if (event.repeat && event.key === 'Enter') event.preventDefault();
}
