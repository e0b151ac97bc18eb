import { useMemo } from 'preact/hooks';
import type { WireBytes } from '../../model/wire.js';
import { plural } from '../../model/words.js';
import { pretty } from '../pretty.js';
import { Empty, Panel } from './basics.js';

interface Props {
  title: string;
  wire: WireBytes;
  contentType: string | undefined;
}

/** A body or a reply. */
export function Content({ title, wire, contentType }: Props) {
  const { text, size, isCut } = useMemo(
    () => pretty(wire, contentType),
    [wire.text, wire.base64, contentType],
  );
  const about = [contentType, plural(size, 'byte'), isCut && 'the start is shown'].filter(Boolean).join(', ');
  return (
    <Panel title={title} aside={<span class="muted">{about}</span>}>
      {size > 0 ? <pre>{text}</pre> : <Empty title="Empty" />}
    </Panel>
  );
}
