// A `text` column refuses NUL, and the driver would change a lone surrogate. Any other text is stored as it is.

const ESCAPED = '\x01';
const SUBSTITUTE = '\x1a';
// biome-ignore lint/suspicious/noControlCharactersInRegex: they are what has to be escaped
const NEEDS_ESCAPING = /^\x01|[\0\p{Surrogate}]/u;
const LONE_SURROGATE = /\p{Surrogate}/u;

/**
 * Gives each text its own column value. A NUL becomes SUB, and a bit mask in front tells which. A key so grows by a
 * quarter at most, and two of them still fit into one entry of an index.
 */
export function toColumn(text: string): string {
  if (!NEEDS_ESCAPING.test(text)) return text;
  if (LONE_SURROGATE.test(text)) return ESCAPED + JSON.stringify(text);
  const bits = text.split('').map((unit) => (unit === '\0' ? 1 : 0));
  const mask = BigInt(`0b${bits.reverse().join('')}`);
  return `${ESCAPED}${mask.toString(16)}:${text.replaceAll('\0', SUBSTITUTE)}`;
}

export function fromColumn(value: string): string {
  if (!value.startsWith(ESCAPED)) return value;
  if (value[1] === '"') return JSON.parse(value.slice(1));
  const colon = value.indexOf(':');
  const bits = BigInt(`0x${value.slice(1, colon)}`).toString(2);
  const units = value.slice(colon + 1).split('');
  return units.map((unit, index) => (bits.at(-1 - index) === '1' ? '\0' : unit)).join('');
}

export const toOptionalColumn = (text: string | undefined): string | undefined =>
  text === undefined ? undefined : toColumn(text);

/** `$1, $2, …`, one for each value. */
export const placeholdersFor = (values: unknown[]): string =>
  values.map((_, index) => `$${index + 1}`).join(', ');

// Neither of these leaves a character that could end a function's body, or that a client takes for a placeholder.

export const toIdentifier = (name: string): string =>
  /\W/.test(name) ? `U&"${escapeAll(name, '\\+', 6)}"` : `"${name}"`;

export const toLiteral = (text: string): string =>
  /\W/.test(text) ? `E'${escapeAll(text, '\\U', 8)}'` : `'${text}'`;

function escapeAll(text: string, prefix: string, digits: number): string {
  const hexOf = (character: string) => (character.codePointAt(0) as number).toString(16);
  return text.replace(/\W/gu, (character) => prefix + hexOf(character).padStart(digits, '0'));
}
