import { LastwordError } from '../../../model/errors.js';
import { attributeOf, type Element, isTrue } from '../../../xml/tree.js';

// Just enough of WS-Policy to tell whether an operation's policies require or offer an assertion.

const SAP_IDEMPOTENCY = 'http://www.sap.com/710/soap/features/idempotency/';

/** Limits nesting through references, which XML's own depth limit does not bound. */
const MAX_DEPTH = 200;

type Test = (assertion: Element) => boolean;

export const isIdempotency: Test = ({ uri, local }) => uri === SAP_IDEMPOTENCY && local === 'Idempotency';

/** The standard assertion of either version, or SAP's. */
export const isReliableMessaging: Test = ({ local, text }) =>
  local === 'RMAssertion' || (local === 'enableWSRM' && text.trim() === 'true');

export class Policies {
  readonly #byId = new Map<string | undefined, Element>();
  /** The policies attached to each subject. They are cached, since every operation of a binding needs the binding's. */
  readonly #attached = new Map<Element | undefined, (Element | undefined)[]>();

  constructor(definitions: Element[]) {
    for (const element of definitions.flatMap(({ children }) => children)) {
      if (element.local === 'Policy')
        this.#byId.set(attributeOf(element, 'Id') ?? attributeOf(element, 'Name'), element);
    }
  }

  /** Whether a policy attached to any of the subjects makes a matching assertion mandatory. */
  requires(subjects: (Element | undefined)[], test: Test): boolean {
    return this.#has(subjects, test, true);
  }

  /**
   * Whether an attached policy has a matching assertion, even an optional one. SAP marks its idempotency assertion
   * optional.
   */
  offers(subjects: (Element | undefined)[], test: Test): boolean {
    return this.#has(subjects, test, false);
  }

  #has(subjects: (Element | undefined)[], test: Test, isRequired: boolean): boolean {
    const answers = new Map<Element, boolean>();
    let depth = 0;
    const holds = (element: Element | undefined): boolean => {
      if (!element || (isRequired && isTrue(attributeOf(element, 'Optional')))) return false;
      if (++depth > MAX_DEPTH)
        throw new LastwordError(
          'invalid_wsdl',
          `The WSDL's policies are nested more than ${MAX_DEPTH} deep.`,
        );
      // `false` is recorded first, so that circular references between policies end.
      if (!answers.has(element)) answers.set(element, false).set(element, evaluate(element));
      depth--;
      return answers.get(element) === true;
    };
    const evaluate = (element: Element): boolean => {
      const { local, children } = element;
      if (local === 'PolicyReference') return holds(this.#named(attributeOf(element, 'URI')));
      if (local === 'ExactlyOne' && isRequired) return children.length > 0 && children.every(holds);
      return /^(Policy|All|ExactlyOne)$/.test(local) ? children.some(holds) : test(element);
    };
    return subjects.flatMap((subject) => this.#attachedTo(subject)).some(holds);
  }

  #attachedTo(subject: Element | undefined): (Element | undefined)[] {
    let attached = this.#attached.get(subject);
    if (!attached) {
      attached = [
        ...(subject?.children.filter(({ local }) => local === 'Policy' || local === 'PolicyReference') ?? []),
        ...(attributeOf(subject, 'PolicyURIs')?.split(/\s+/) ?? []).map((uri) => this.#named(uri)),
      ];
      this.#attached.set(subject, attached);
    }
    return attached;
  }

  #named(uri = ''): Element | undefined {
    return this.#byId.get(uri.slice(uri.indexOf('#') + 1));
  }
}
