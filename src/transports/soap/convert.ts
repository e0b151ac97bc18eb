import { readData } from '../../xml/characters.js';
import { applyEdits, type Edit } from '../../xml/edit.js';
import { SOAP, type SoapVersion } from '../../xml/namespaces.js';
import type { Landmark, Outline } from '../../xml/outline.js';

const ATTRIBUTE = /(\s+)([^\s=]+)\s*=\s*(["'])(.*?)\3/gs;
/** The role that addresses a header to the next node on the message's path. */
const NEXT: Record<SoapVersion, string> = {
  '1.1': 'http://schemas.xmlsoap.org/soap/actor/next',
  '1.2': `${SOAP['1.2']}/role/next`,
};
const ULTIMATE_RECEIVER = `${SOAP['1.2']}/role/ultimateReceiver`;

/** Converts an envelope to the other version of SOAP. The payload is not changed, even if it is a fault. */
export function convertEnvelope(xml: string, { root, header, body }: Outline, version: SoapVersion): string {
  const frame = [root, header, body].filter((each) => each !== undefined);
  const elements = [...frame, ...(header?.children ?? [])];
  const tagOf = ({ start, inside }: Landmark): string => xml.slice(start, inside);
  // The value is read as the scanner has read it, since it may have references or blank space.
  const isOldNamespace = (value = ''): boolean =>
    readData(value, 0, value.length, 'attribute', 'tolerant').trim() === root.uri;
  // Each of these tags may declare the namespace again, under any prefix.
  const prefixes = new Set(
    elements
      .flatMap((each) => [...tagOf(each).matchAll(ATTRIBUTE)])
      .filter(([, , name, , value]) => name?.startsWith('xmlns:') && isOldNamespace(value))
      .map(([, , name]) => name?.slice('xmlns:'.length)),
  );

  const convert = (element: Landmark): Edit => ({
    start: element.start,
    end: element.inside,
    text: tagOf(element).replace(ATTRIBUTE, (whole, space, name: string, quote, value: string) => {
      const written = (as: string, content: string) => `${space}${as}=${quote}${content}${quote}`;
      if (name.startsWith('xmlns') && isOldNamespace(value)) return written(name, SOAP[version]);
      const [prefix, local] = name.split(':');
      if (local === undefined || !prefixes.has(prefix)) return whole;
      const converted = convertAttribute(local, value, version, frame.includes(element));
      return converted ? written(`${prefix}:${converted[0]}`, converted[1]) : '';
    }),
  });
  return applyEdits(xml, elements.map(convert));
}

/** The name and value of one of SOAP's own attributes in `version`, or nothing if it has no place there. */
function convertAttribute(
  name: string,
  value: string,
  version: SoapVersion,
  isOnFrame: boolean,
): [string, string] | undefined {
  if (name === 'mustUnderstand') return [name, /true|1/.test(value) ? '1' : '0'];
  if (name === 'relay' || value === ULTIMATE_RECEIVER) return undefined;
  if (name === 'encodingStyle' && isOnFrame && version === '1.2') return undefined;
  if (name !== 'actor' && name !== 'role') return [name, value];
  return [version === '1.1' ? 'actor' : 'role', Object.values(NEXT).includes(value) ? NEXT[version] : value];
}
