import { DETAIL_TOO_LONG } from '../../model/message.js';
import { followReferences } from '../../xml/multi-references.js';
import { outline } from '../../xml/outline.js';
import { ENOUGH, scanXml } from '../../xml/scan.js';
import { toValue } from '../../xml/to-object.js';
import { attributeOf, childOf, childrenOf, type Element, parseTree } from '../../xml/tree.js';
import { escapeLossily } from '../../xml/write.js';
import type { Outcome } from '../transport.js';

/** How much of a fault is read. A tree can take a hundred times its text, and a detail this long is not kept. */
const FAULT_LENGTH = 512 * 1024;

/** Reads the fault in an envelope by local names, since services mix up the shapes of the two versions. */
export function readFault(envelope: string): Pick<Outcome, 'code' | 'subcodes' | 'reason' | 'detail'> {
  const shortened = envelope.length > FAULT_LENGTH ? shorten(envelope) : undefined;
  const fault = childOf(followReferences(parseTree(shortened ?? envelope), FAULT_LENGTH), 'Body')
    ?.children[0];
  const codes: string[] = [];
  for (let code = childOf(fault, 'Code'); code; code = childOf(code, 'Subcode'))
    codes.push(textOf(childOf(code, 'Value') ?? childOf(code, 'value') ?? code));
  const [code = textOf(childOf(fault, 'faultcode')), ...subcodes] = codes;
  const detail = childOf(fault, 'Detail') ?? childOf(fault, 'detail');
  return {
    code: code || undefined,
    subcodes,
    reason:
      reasonText(childOf(fault, 'Reason')) ||
      textOf(childOf(fault, 'faultstring')) ||
      'The SOAP fault gives no reason.',
    detail: detail && (shortened ? DETAIL_TOO_LONG : toValue(detail)),
  };
}

/** An envelope whose fault is too long, cut short and closed again. The codes and the reason come first. */
function shorten(envelope: string): string | undefined {
  const limit = (outline(envelope).payload?.inside ?? 0) + FAULT_LENGTH;
  if (envelope.length <= limit) return undefined;
  const endTags: string[] = [];
  let cut = 0;
  let lastText = '';
  const reach = (end: number): void => {
    if (end > limit) throw ENOUGH;
    [cut, lastText] = [end, ''];
  };
  scanXml(envelope, 'any', {
    open({ name }, _depth, end) {
      reach(end);
      endTags.unshift(`</${name}>`);
    },
    close(_depth, end) {
      reach(end);
      endTags.shift();
    },
    text(text) {
      if (lastText.length < FAULT_LENGTH) lastText += text;
    },
  });
  if (endTags.length === 0) return undefined;
  return envelope.slice(0, cut) + escapeLossily(lastText.slice(0, FAULT_LENGTH)) + endTags.join('');
}

function reasonText(reason: Element | undefined): string {
  const texts = childrenOf(reason, 'Text');
  return textOf(texts.find((text) => attributeOf(text, 'lang')?.startsWith('en')) ?? texts[0] ?? reason);
}

const textOf = (element: Element | undefined): string => element?.text.trim() ?? '';
