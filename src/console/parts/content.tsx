import { useMemo } from 'preact/hooks';
import { shownHeaders } from '../../model/headers.js';
import { fromWireBytes, type WireBytes } from '../../model/wire.js';
import { plural } from '../../model/words.js';
import { pretty } from '../pretty.js';
import { Empty, Panel } from './basics.js';

/** Long enough for a browser to have begun to save it. */
const DOWNLOAD_MS = 60_000;

interface Props {
  title: string;
  /** The name of its download, without an extension. */
  file: string;
  wire: WireBytes & { truncated?: boolean };
  contentType: string | undefined;
  headers?: Readonly<Record<string, string>>;
}

/** A body, a reply or an attachment. */
export function Content({ title, file, wire, contentType, headers = {} }: Props) {
  const { text, size, isCut, extension } = useMemo(
    () => pretty(wire, contentType),
    [wire.text, wire.base64, contentType],
  );
  const about = [
    contentType,
    plural(size, 'byte'),
    wire.truncated && 'the rest was not kept',
    isCut && 'the start is shown',
  ];
  const aside = (
    <span class="about">
      <span class="muted">{about.filter(Boolean).join(', ')}</span>
      {size > 0 && (
        <button type="button" onClick={() => download(wire, `${file}.${extension}`)}>
          Download
        </button>
      )}
    </span>
  );
  const lines = shownHeaders(headers).filter(([name]) => name !== 'content-type');
  return (
    <Panel title={title} aside={aside}>
      {lines.length > 0 && (
        <dl class="headers">
          {lines.map(([name, value]) => (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </div>
          ))}
        </dl>
      )}
      {size > 0 ? <pre>{text}</pre> : <Empty title="Empty" />}
    </Panel>
  );
}

/** A blob has the console's origin, so it never gets the content's own type, by which it could be shown as a page. */
function download(wire: WireBytes, name: string): void {
  const bytes = fromWireBytes(wire) as Uint8Array<ArrayBuffer>;
  const href = URL.createObjectURL(new Blob([bytes], { type: 'application/octet-stream' }));
  Object.assign(document.createElement('a'), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_MS);
}
