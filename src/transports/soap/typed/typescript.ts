import type { Message } from '../operation.js';
import { ANY_TYPE, type ValueKind, valueKindOf } from '../schema/builtins.js';
import { type Field, fieldsOf } from '../schema/fields.js';
import type { ComplexType, SimpleType, Type } from '../schema/model.js';
import type { WsdlOperation } from '../wsdl/operations.js';
import { TYPE_KEY, typeLabel } from './derived.js';
import { readAs } from './values.js';

const WRITTEN_FROM: Record<ValueKind, string> = {
  boolean: 'boolean',
  integer: 'number | bigint | string',
  decimal: 'number | bigint | string',
  float: 'number',
  time: 'Date | string',
  binary: 'Uint8Array | string',
  text: 'string',
};

/** A module with the types of what `send` takes for an operation, and of what `read` makes of its reply. */
export function typescriptOf({ name, request, reply }: WsdlOperation): string {
  const names = new Set<string>();
  const parts = [new Printer(request(), 'Input', names).print(`${name}Request`)];
  if (reply) parts.push(new Printer(reply(), 'Output', names).print(`${name}Reply`));
  return parts.join('\n\n');
}

/** Prints the types of a request or of a reply. They differ, since a request accepts several forms of each value. */
class Printer {
  readonly #message: Message;
  readonly #side: 'Input' | 'Output';
  readonly #taken: Set<string>;
  readonly #interfaces = new Map<ComplexType, string>();
  readonly #unions = new Map<ComplexType, string>();
  /** Declarations that are still to be printed. Printing one can add more. */
  readonly #queue: (() => string)[] = [];

  constructor(message: Message, side: 'Input' | 'Output', taken: Set<string>) {
    this.#message = message;
    this.#side = side;
    this.#taken = taken;
  }

  print(title: string): string {
    const { type, element } = this.#message;
    const name = this.#uniqueName(title);
    const isPlain =
      type.kind === 'complex' && type !== ANY_TYPE && !type.arrayOf && type.derived.length === 0;
    if (isPlain) this.#declare(type, name);
    else {
      const content = this.#typeOf(type, element?.local ?? title);
      this.#queue.unshift(
        () => `export type ${name} = ${type.kind === 'simple' ? `{ '#text': ${content} }` : content};`,
      );
    }
    const declarations: string[] = [];
    for (const declaration of this.#queue) declarations.push(declaration());
    return declarations.join('\n\n');
  }

  /** `hint` names a type that has no name of its own. */
  #typeOf(type: Type, hint: string, depth = 0): string {
    if (type.kind === 'simple') return this.#valueOf(type);
    // An encoded array can be an array of itself.
    if (type === ANY_TYPE || depth > 8) return 'unknown';
    if (type.arrayOf) return arrayOf(this.#typeOf(type.arrayOf, hint, depth + 1));
    const object = type.derived.length > 0 ? this.#unionOf(type) : this.#interfaceOf(type, hint);
    const isBare =
      this.#side === 'Input' &&
      type.text &&
      !type.content &&
      !type.abstract &&
      !type.attributes.some(({ required }) => required);
    return isBare ? `${this.#valueOf(type.text)} | ${object}` : object;
  }

  #valueOf(type: SimpleType): string {
    const { enumeration, item, members } = type;
    if (item) return arrayOf(this.#valueOf(item));
    const isInput = this.#side === 'Input';
    if (enumeration && valueKindOf(type) === 'text') return enumeration.map(literal).join(' | ');
    if (!isInput) return readAs(type);
    const kinds = members?.flatMap((member) => WRITTEN_FROM[valueKindOf(member)].split(' | '));
    return kinds ? [...new Set([...kinds, 'string'])].join(' | ') : WRITTEN_FROM[valueKindOf(type)];
  }

  #interfaceOf(type: ComplexType, hint: string): string {
    return (
      this.#interfaces.get(type) ??
      this.#declare(type, this.#uniqueName((type.name?.local ?? hint) + this.#side))
    );
  }

  #declare(type: ComplexType, name: string): string {
    this.#interfaces.set(type, name);
    this.#queue.push(() => {
      const { byKey, wildcards } = fieldsOf(type);
      const members = [...byKey.values(), ...this.#headersBeside(type)].map((field) =>
        this.#member(field, type),
      );
      if (wildcards.length > 0) members.push('[name: string]: unknown;');
      else if (type.anyAttribute) members.push(`[name: \`@\${string}\`]: unknown;`);
      if (members.length === 0) return `export type ${name} = Record<never, never>;`;
      return `export interface ${name} {\n  ${members.join('\n  ')}\n}`;
    });
    return name;
  }

  /** A request's header parts stand beside the fields of its body. */
  #headersBeside(type: ComplexType): Field[] {
    if (this.#side === 'Output' || type !== this.#message.type) return [];
    return [...fieldsOf(this.#message.headers).byKey.values()].filter(
      ({ key }) => !fieldsOf(type).byKey.has(key),
    );
  }

  #member({ kind, key, name, type, optional, repeatable, nillable }: Field, owner: ComplexType): string {
    const one = this.#typeOf(type, name.local) + (nillable && type !== ANY_TYPE ? ' | null' : '');
    const isAlwaysRead = repeatable || (kind === 'text' && !owner.content);
    // Schemas often mark as nillable what may as well be left out, such as the `Id` of a new Salesforce record.
    const mayLack = this.#side === 'Input' ? optional || nillable : optional && !isAlwaysRead;
    const mark = mayLack ? '?' : '';
    return `${/^[A-Za-z_]\w*$/.test(key) ? key : literal(key)}${mark}: ${repeatable ? arrayOf(one) : one};`;
  }

  /** A type and those derived from it, told apart by `@xsi:type`. */
  #unionOf(base: ComplexType): string {
    const known = this.#unions.get(base);
    if (known) return known;
    const name = this.#uniqueName(`Any${identifier(base.name?.local ?? '')}${this.#side}`);
    this.#unions.set(base, name);
    this.#queue.push(() => {
      const concrete = [base, ...base.derived].filter(({ abstract }) => !abstract);
      const members = (concrete.length > 0 ? concrete : [base]).map((type) => {
        const label = type === base ? '?: undefined' : `: ${literal(typeLabel(type, this.#message.schema))}`;
        return `\n  | (${this.#interfaceOf(type, '')} & { ${literal(TYPE_KEY)}${label} })`;
      });
      return `export type ${name} =${members.join('')};`;
    });
    return name;
  }

  #uniqueName(wanted: string): string {
    const base = identifier(wanted);
    let name = base;
    for (let count = 2; this.#taken.has(name); count++) name = base + count;
    this.#taken.add(name);
    return name;
  }
}

const arrayOf = (type: string): string => (type.includes(' | ') ? `(${type})[]` : `${type}[]`);

/** Quotes text from the WSDL as a string literal, so that it cannot inject code. */
const literal = (text: string): string => `'${JSON.stringify(text).slice(1, -1).replaceAll("'", "\\'")}'`;

function identifier(name: string): string {
  const words = name.split(/\P{ID_Continue}/u).map((word) => word.charAt(0).toUpperCase() + word.slice(1));
  return words.join('').replace(/^(?=\P{ID_Start})/u, '_');
}
