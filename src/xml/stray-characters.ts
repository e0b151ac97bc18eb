import type { Work } from '../model/work.js';
import { LOW_HALF, NOT_XML, readData } from './characters.js';

// Services copy text from their databases into replies, control characters and all, although XML cannot carry those.

const STRAY = new RegExp(`[${NOT_XML}]`, 'u');
/**
 * Adjacent references are matched together, since two may form one character. In a CDATA section they are only
 * text.
 */
const CANDIDATE = new RegExp(
  String.raw`<!\[CDATA\[|\]\]>|[${NOT_XML}]|(?:&#(?:x[\da-fA-F]+|\d+);){1,64}(?:${LOW_HALF.source})?`,
  'gu',
);
const CANDIDATES_PER_STEP = 64;

/** Replaces each character that XML forbids with U+FFFD, so that the reply can be passed on to a strict parser. */
export function* replaceStrays(reply: string): Work<string> {
  const xml = reply.slice(reply.indexOf('<'), reply.lastIndexOf('>') + 1);
  const steps: string[] = [];
  let pieces: string[] = [];
  let [from, count, isInCdata] = [0, 0, false];
  for (const { 0: found, index } of xml.matchAll(CANDIDATE)) {
    if (++count % CANDIDATES_PER_STEP === 0) {
      steps.push(pieces.join(''));
      pieces = [];
      yield;
    }
    if (found === '<![CDATA[' || found === ']]>') isInCdata = found !== ']]>';
    else if (!isInCdata || !found.startsWith('&')) {
      const repaired = found.startsWith('&') ? repairReferences(found) : '\uFFFD';
      if (repaired === found) continue;
      pieces.push(xml.slice(from, index), repaired);
      from = index + found.length;
    }
  }
  return from === 0 ? xml : [...steps, ...pieces, xml.slice(from)].join('');
}

function repairReferences(run: string): string {
  const text = readData(run, 0, run.length, 'text', 'tolerant');
  if (!/[^\t\n\r -\uD7FF]/.test(text)) return run;
  return [...text]
    .map((character) => (STRAY.test(character) ? '\uFFFD' : `&#${character.codePointAt(0)};`))
    .join('');
}
