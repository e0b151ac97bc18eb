import type { Work } from '../../model/work.js';
import { type QName, SOAP, type SoapVersion } from '../../xml/namespaces.js';
import { childOf, type Element, resolve } from '../../xml/tree.js';
import { escapeAttribute, escapeLossily } from '../../xml/write.js';
import { partsOfFault } from './fault.js';

/** A fault, in terms that suit both versions of SOAP. */
export interface FaultContent {
  /** A standard code, by its name in SOAP 1.2. Absent for a 1.1 fault that has only a code of the service's own. */
  code: string | undefined;
  subcodes: QName[];
  reason: string;
  /** The URI of the node that raised the fault. */
  node?: string;
  /** The content of the detail element, as XML. */
  detail?: string;
}

const IN_1_1: Record<string, string> = {
  Sender: 'Client',
  Receiver: 'Server',
  DataEncodingUnknown: 'Client',
};
const IN_1_2: Record<string, string> = { Client: 'Sender', Server: 'Receiver' };
const STANDARD_CODE = /^(Client|Server|Sender|Receiver|MustUnderstand|VersionMismatch|DataEncodingUnknown)$/;

/** The `Fault` element, for an envelope whose prefix is `soap`. */
export function writeFault(fault: FaultContent, version: SoapVersion): string {
  const { code, subcodes, node, detail } = fault;
  const reason = escapeLossily(fault.reason);
  const optional = (name: string, content: string | undefined) =>
    content ? `<${name}>${content}</${name}>` : '';
  const parts =
    version === '1.1'
      ? [
          faultcode(fault),
          `<faultstring>${reason}</faultstring>`,
          optional('faultactor', node && escapeLossily(node)),
          optional('detail', detail),
        ]
      : [
          `<soap:Code><soap:Value>soap:${code ?? 'Receiver'}</soap:Value>`,
          ...subcodes.map((each) => `<soap:Subcode>${withName('soap:Value', each)}`),
          `${'</soap:Subcode>'.repeat(subcodes.length)}</soap:Code>`,
          `<soap:Reason><soap:Text xml:lang="en">${reason}</soap:Text></soap:Reason>`,
          optional('soap:Node', node && escapeLossily(node)),
          optional('soap:Detail', detail),
        ];
  return `<soap:Fault>${parts.join('')}</soap:Fault>`;
}

/** SOAP 1.1 has no subcodes, and refines a code with dots. */
function faultcode({ code = 'Receiver', subcodes }: FaultContent): string {
  const names = [IN_1_1[code] ?? code, ...subcodes.map(({ local }) => asName(local))];
  return `<faultcode>soap:${names.join('.')}</faultcode>`;
}

function withName(tag: string, { uri, local }: QName): string {
  if (!uri) return `<${tag}>${asName(local)}</${tag}>`;
  return `<${tag} xmlns:code="${escapeAttribute(uri)}">code:${asName(local)}</${tag}>`;
}

/** Makes text a valid XML name. Services use numbers and phrases as fault codes, which strict clients cannot read. */
const asName = (text: string): string => text.replace(/[^\p{L}\d_.-]/gu, '_').replace(/^(?![\p{L}_])/u, '_');

/** The fault in an envelope of either version. */
export function* faultContentOf(envelope: string): Work<FaultContent> {
  const { fault, codes, reason, detail } = yield* partsOfFault(envelope);
  const [first, ...rest] = codes
    .filter(({ text }) => text.trim())
    .map(({ text, scope }) => resolve(text.trim(), scope));
  const [head = '', ...refinements] = first?.local.split('.') ?? [];
  const isStandard = STANDARD_CODE.test(head) && ['', ...Object.values(SOAP)].includes(first?.uri ?? '');
  const own = isStandard ? refinements.map((local) => ({ uri: '', local })) : first ? [first] : [];
  return {
    code: isStandard ? (IN_1_2[head] ?? head) : undefined,
    subcodes: [...own, ...rest],
    reason,
    node: (childOf(fault, 'faultactor') ?? childOf(fault, 'Node'))?.text.trim(),
    detail: detail && contentOf(detail, {}),
  };
}

/** An element's content as XML. `declared` has the namespaces that are in scope where it will stand. */
function contentOf({ text, children }: Element, declared: Element['scope']): string {
  let xml = '';
  let written = 0;
  for (const child of children) {
    xml += escapeLossily(text.slice(written, child.textOffset)) + elementXml(child, declared);
    written = child.textOffset;
  }
  return xml + escapeLossily(text.slice(written));
}

function elementXml(element: Element, declared: Element['scope']): string {
  const { uri, local, scope } = element;
  let name = local;
  let attributes = '';
  // All prefixes in scope are declared, since a value such as that of `xsi:type` may use any of them.
  for (const prefix in scope) {
    const namespace = scope[prefix] ?? '';
    if (namespace === uri && uri !== (scope[''] ?? '')) name = prefix + local;
    if (namespace !== declared[prefix])
      attributes += ` ${`xmlns:${prefix}`.slice(0, -1)}="${escapeAttribute(namespace)}"`;
  }
  for (const [key, value] of element.attributes) attributes += ` ${key}="${escapeAttribute(value)}"`;
  return `<${name}${attributes}>${contentOf(element, scope)}</${name}>`;
}
