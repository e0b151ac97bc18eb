import { DETAIL_TOO_LONG } from '../../model/message.js';
import type { Work } from '../../model/work.js';
import { followReferences } from '../../xml/multi-references.js';
import { outlineInSteps } from '../../xml/outline.js';
import { ENOUGH, scanXmlInSteps } from '../../xml/scan.js';
import { toValue } from '../../xml/to-object.js';
import { attributeOf, childOf, childrenOf, type Element, parseTreeInSteps } from '../../xml/tree.js';
import { escapeLossily } from '../../xml/write.js';
import type { Outcome } from '../transport.js';

/**
 * How much of a fault is parsed. A tree can take a hundred times the memory of its text, and a longer detail is not
 * stored.
 */
export const FAULT_LENGTH = 512 * 1024;

/** In SOAP 1.2, the code is `Code/Value`, and the reason is `Reason/Text`, in English if there is a choice. */
export function* readFault(envelope: string): Work<Pick<Outcome, 'code' | 'subcodes' | 'reason' | 'detail'>> {
  const { codes, reason, detail, isShortened } = yield* partsOfFault(envelope);
  const [code, ...subcodes] = codes.map(textOf);
  return {
    code: code || undefined,
    subcodes,
    reason,
    detail: detail && (isShortened ? DETAIL_TOO_LONG : toValue(detail)),
  };
}

interface FaultParts {
  fault: Element | undefined;
  /** The elements that hold its code and its subcodes, outermost first. */
  codes: Element[];
  reason: string;
  detail: Element | undefined;
  isShortened: boolean;
}

/** Reads the fault in an envelope by local names, since services mix up the shapes of the two versions. */
export function* partsOfFault(envelope: string): Work<FaultParts> {
  const shortened = envelope.length > FAULT_LENGTH ? yield* shorten(envelope) : undefined;
  const root = followReferences(yield* parseTreeInSteps(shortened ?? envelope, 'tolerant'), FAULT_LENGTH);
  const fault = childOf(root, 'Body')?.children[0];
  const codes: Element[] = [];
  for (let code = childOf(fault, 'Code'); code; code = childOf(code, 'Subcode'))
    codes.push(childOf(code, 'Value') ?? childOf(code, 'value') ?? code);
  return {
    fault,
    codes: codes.length > 0 ? codes : childrenOf(fault, 'faultcode').slice(0, 1),
    reason:
      reasonText(childOf(fault, 'Reason')) ||
      textOf(childOf(fault, 'faultstring')) ||
      'The SOAP fault gives no reason.',
    detail: childOf(fault, 'Detail') ?? childOf(fault, 'detail'),
    isShortened: shortened !== undefined,
  };
}

/** Cuts an overlong fault and closes its open tags. The codes and the reason survive, since they come first. */
function* shorten(envelope: string): Work<string | undefined> {
  const limit = ((yield* outlineInSteps(envelope, 'reply')).payload?.inside ?? 0) + FAULT_LENGTH;
  if (envelope.length <= limit) return undefined;
  const endTags: string[] = [];
  let cut = 0;
  let lastText = '';
  const reach = (end: number): void => {
    if (end > limit) throw ENOUGH;
    [cut, lastText] = [end, ''];
  };
  yield* scanXmlInSteps(envelope, 'reply', {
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
