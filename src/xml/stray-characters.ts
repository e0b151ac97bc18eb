import { type Element, parseTree } from './tree.js';

// Services copy text from their databases into replies, control characters and all, although XML cannot carry those.

/** Unicode sets 32 code points aside for a program's inner use, and XML allows them. Each stands for one control. */
const FIRST_STAND_IN = 0xfdd0;
const STAND_IN = /[\uFDD0-\uFDEF]/g;
const CONTROL = String.raw`[\0-\x08\v\f\x0E-\x1F\uFFFE\uFFFF]`;
const SUSPECT = new RegExp(`${CONTROL}|&#`);
const RAW = new RegExp(CONTROL, 'g');
/** In a CDATA section, a reference is only text. */
const REFERENCE = /<!\[CDATA\[.*?(?:\]\]>|$)|&#(x[\da-fA-F]+|\d+);/gs;

/** The document with a stand-in for each character that XML forbids, whether that is raw or a reference. */
export function maskStrays(xml: string): string {
  if (!SUSPECT.test(xml)) return xml;
  const raw = xml.replace(REFERENCE, (whole, digits?: string) => {
    const code = Number(digits && `0${digits}`);
    return isForbidden(code) ? String.fromCharCode(code) : whole;
  });
  // Some writers give each half of a surrogate pair a reference of its own.
  return withoutPadding(raw.toWellFormed()).replace(RAW, (char) =>
    char > ' ' ? '\uFFFD' : String.fromCharCode(FIRST_STAND_IN + char.charCodeAt(0)),
  );
}

function isForbidden(code: number): boolean {
  if (code < 0x20) return code !== 0x09 && code !== 0x0a && code !== 0x0d;
  return (code >= 0xd800 && code <= 0xdfff) || code === 0xfffe || code === 0xffff;
}

/** No text may stand outside the root, not even a stand-in. */
function withoutPadding(xml: string): string {
  let [start, end] = [0, xml.length];
  while (start < end && xml.charCodeAt(start) <= 0x20) start++;
  while (start < end && xml.charCodeAt(end - 1) <= 0x20) end--;
  return xml.slice(start, end);
}

/** Text from a masked document, as the service wrote it. */
export function unmask(text: string): string {
  return text.replace(STAND_IN, (char) => String.fromCharCode(char.charCodeAt(0) - FIRST_STAND_IN));
}

/** A masked document for another's parser, which would refuse the controls. */
export function replaceStrays(masked: string): string {
  return masked.replace(STAND_IN, '\uFFFD');
}

/** The tree of a reply, whose values keep any control characters that it has. */
export function parseLeniently(xml: string): Element {
  const masked = maskStrays(xml);
  const root = parseTree(masked);
  return masked.search(STAND_IN) < 0 ? root : unmaskTree(root);
}

function unmaskTree(element: Element): Element {
  return {
    ...element,
    text: unmask(element.text),
    attributes: new Map([...element.attributes].map(([name, value]) => [name, unmask(value)])),
    children: element.children.map(unmaskTree),
  };
}
