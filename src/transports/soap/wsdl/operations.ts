import { LastwordError } from '../../../model/errors.js';
import { append } from '../../../model/multimap.js';
import { isSapNamespace, type SoapVersion } from '../../../xml/namespaces.js';
import { attributeOf, childOf, childrenOf, type Element } from '../../../xml/tree.js';
import { messageHeaderIn } from '../message-header.js';
import type { InputElement, Message, Operation } from '../operation.js';
import { Schema } from '../schema/schema.js';
import { type Documents, WSDL } from './documents.js';
import { messageOf } from './messages.js';
import { childNamed, type Definition, lookUp, nameOf, reference } from './names.js';
import { isIdempotency, isReliableMessaging, Policies } from './policy.js';

/** One operation on one port. */
export interface WsdlOperation extends Operation {
  name: string;
  /** The binding's name, if no service has a port for it. */
  port: string;
  soapVersion: SoapVersion;
  reliableMessaging: boolean;
  request: () => Message;
}

const BINDINGS = new Map<string | undefined, SoapVersion>([
  ['http://schemas.xmlsoap.org/wsdl/soap/', '1.1'],
  ['http://schemas.xmlsoap.org/wsdl/soap12/', '1.2'],
]);

const isSapAssertion = ({ uri }: Element): boolean => isSapNamespace(uri);

/** Each port repeats its binding's operations, so a small document can expand to a huge list. */
const MAX_OPERATIONS = 100_000;

/** What all the operations of a WSDL share. */
interface Wsdl {
  definitions: Element[];
  schema: Schema;
  policies: Policies;
  hasSapNamespace: boolean;
}

/** A SOAP binding, and the port type that it binds. */
interface Binding {
  binding: Element;
  soapVersion: SoapVersion;
  /** `rpc` or `document`, for the operations that give none of their own. */
  style: string | undefined;
  portType: Definition;
}

export function listOperations({ definitions, schemas }: Documents): WsdlOperation[] {
  const roots = [...definitions, ...schemas.map(({ root }) => root)];
  const wsdl: Wsdl = {
    definitions,
    schema: new Schema(schemas),
    policies: new Policies(definitions),
    hasSapNamespace: roots.some(({ attributes }) => isSapNamespace(attributes.get('targetNamespace'))),
  };
  const all = (kind: string) => definitions.flatMap((each) => childrenOf(each, kind, WSDL));
  const portsByBinding = new Map<Element | undefined, Element[]>();
  for (const port of all('service').flatMap((service) => childrenOf(service, 'port', WSDL)))
    append(portsByBinding, lookUp(definitions, 'binding', reference(port, 'binding'))?.element, port);
  let count = 0;

  return all('binding').flatMap((binding) => {
    const protocol = childOf(binding, 'binding');
    const soapVersion = BINDINGS.get(protocol?.uri);
    const portType = lookUp(definitions, 'portType', reference(binding, 'type'));
    if (!soapVersion || !portType) return [];
    const ports = portsByBinding.get(binding) ?? [undefined];
    const operations = childrenOf(binding, 'operation', WSDL);
    count += ports.length * operations.length;
    if (count > MAX_OPERATIONS)
      throw new LastwordError(
        'invalid_wsdl',
        `The WSDL has more than ${MAX_OPERATIONS} operations over all its ports.`,
      );
    const style = protocol?.attributes.get('style');
    return ports.flatMap((port) =>
      operations.map((bound) =>
        describeOperation(wsdl, { binding, soapVersion, style, portType }, port, bound),
      ),
    );
  });
}

/** `bound` is the operation as the binding has it. */
function describeOperation(
  { definitions, schema, policies, hasSapNamespace }: Wsdl,
  { binding, soapVersion, style, portType }: Binding,
  port: Element | undefined,
  bound: Element,
): WsdlOperation {
  const abstract = childNamed(portType.element, 'operation', nameOf(bound));
  const output = childOf(abstract, 'output');
  const details = childOf(bound, 'operation')?.attributes;
  const soapAction = details?.get('soapAction') ?? '';
  const subjects = [port, binding, bound, portType.element, abstract];
  const operation = {
    definitions,
    schema,
    isRpc: (details?.get('style') ?? style) === 'rpc',
    bound,
    abstract,
  };
  const request = () => messageOf(operation, 'input');
  const input = inputOf(request());
  return {
    name: nameOf(bound),
    port: nameOf(port ?? binding),
    address: childOf(port, 'address')?.attributes.get('location')?.trim(),
    soapVersion,
    soapAction,
    action:
      attributeOf(childOf(abstract, 'input'), 'Action') || soapAction || defaultAction(portType, abstract),
    oneWay: !output,
    idempotent: policies.offers(subjects, isIdempotency) && input?.messageHeader !== undefined,
    isSap: hasSapNamespace || policies.offers(subjects, isSapAssertion),
    reliableMessaging: policies.requires(subjects, isReliableMessaging),
    input,
    request,
    reply: output && (() => messageOf(operation, 'output')),
  };
}

/** The pattern of WS-Addressing Metadata, for an operation that names no action. */
function defaultAction({ element, home }: Definition, operation: Element | undefined): string {
  const namespace = home.attributes.get('targetNamespace') ?? '';
  const input =
    nameOf(childOf(operation, 'input')) ||
    nameOf(operation) + (childOf(operation, 'output') ? 'Request' : '');
  return [namespace.replace(/\/$/, ''), nameOf(element), input].join(
    namespace.startsWith('urn:') ? ':' : '/',
  );
}

function inputOf({ element }: Message): InputElement | undefined {
  return element && { uri: element.uri, local: element.local, messageHeader: messageHeaderIn(element.type) };
}
