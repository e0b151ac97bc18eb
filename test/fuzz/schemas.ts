// Makes three schemas at random, and an object that a valid document of theirs would read as.

const NAMESPACES = { a: 'urn:a', b: 'urn:b' };
const WHEN = new Date('2026-03-04T05:06:07.089Z');
const SIMPLE = {
  'x:string': ['', 'a <b> & "c"', 7, true],
  'x:int': [0, -5, '12'],
  'x:integer': [2n ** 70n, Number.MAX_SAFE_INTEGER],
  'x:decimal': [2.5e-7, -1.5, 1e21, '1.50'],
  'x:double': [1e-300, Number.NaN, Number.NEGATIVE_INFINITY],
  'x:boolean': [true, false, 0],
  'x:date': [WHEN, '2026-01-02'],
  'x:time': [WHEN],
  'x:dateTime': [WHEN],
  'x:gMonthDay': [WHEN],
  'x:base64Binary': [Buffer.from('hello'), new Uint8Array([255])],
  'x:hexBinary': [Buffer.from('hello'), 'FF'],
  'a:Amounts': [[1e-7, 2], []],
  'a:Moment': [WHEN, 5],
};
const COMMON = `<x:simpleType name="Amounts"><x:list itemType="x:decimal"/></x:simpleType>
  <x:simpleType name="Moment"><x:union memberTypes="x:int x:date"/></x:simpleType>`;

/** `int(n)` gives a whole number below `n`. Each part made here has its `xsd`, and a way to make its values. */
export function randomCase(int) {
  const pick = (list) => list[int(list.length)];
  const some = (least, most, make) => Array.from({ length: least + int(most - least + 1) }, make);
  const globals = { a: [], b: [] };
  const lists = new Set();
  let count = 0;
  const fresh = (letter) => `${letter}${count++}`;
  const anyHome = () => pick(['a', 'b']);
  const form = () => pick(['', '', ' form="qualified"', ' form="unqualified"']);
  const global = (home, name, xsd) => globals[home].push(xsd) && `${home}:${name}`;

  function simple() {
    const name = pick(Object.keys(SIMPLE));
    const isList = name === 'a:Amounts';
    return { name, isList, holdsList: isList, make: () => pick(SIMPLE[name]) };
  }

  function attribute() {
    const [name, type, isRequired] = [fresh('t'), simple(), int(2)];
    const use = isRequired ? ' use="required"' : '';
    const fill = (object) => (isRequired || int(2)) && Object.assign(object, { [`@${name}`]: type.make() });
    const declaration = (more) => `<x:attribute name="${name}" type="${type.name}"${more}/>`;
    const group = () => `<x:attributeGroup name="${name}">${declaration(use + form())}</x:attributeGroup>`;
    const xsd = pick([
      () => declaration(use + form()),
      () => `<x:attribute ref="${global(anyHome(), name, declaration(''))}"${use}/>`,
      () => `<x:attributeGroup ref="${global(anyHome(), name, group())}"/>`,
    ])();
    return { xsd, fill };
  }

  function element(depth, occurs) {
    const [name, type] = [fresh('e'), depth > 0 && int(2) ? complex(depth - 1) : simple()];
    const isNillable = !int(4) && !type.holdsList;
    const declaration = (own, more) =>
      `<x:element name="${own}" type="${type.name}" nillable="${isNillable}"${more}/>`;
    const names = [name];
    let xsd = declaration(name, occurs + form());
    if (!int(3)) {
      const head = global(anyHome(), name, declaration(name, ''));
      names.push(...some(0, 2, () => fresh('s')));
      for (const own of names.slice(1))
        global(anyHome(), own, declaration(own, ` substitutionGroup="${head}"`));
      xsd = `<x:element ref="${head}"${occurs}/>`;
    }
    for (const each of type.holdsList ? names : []) lists.add(each);
    const make = () => (isNillable && !type.isComplex && !int(3) ? null : type.make());
    const add = (object) => {
      const key = pick(names);
      object[key] = [...(object[key] ?? []), type.isList ? { '#text': type.make() } : make()];
    };
    return { xsd, add };
  }

  function group(depth, nesting, occurs) {
    const kind = pick(['sequence', 'sequence', 'choice']);
    const parts = some(1, 3, () => particle(depth, nesting - 1));
    const own = Symbol('turns');
    const add = (object) => {
      if (kind === 'choice') return pick(parts).fill(object);
      const turn = {};
      for (const { fill } of parts) fill(turn);
      object[own] = [...(object[own] ?? []), turn];
    };
    const inline = (more) => `<x:${kind}${more}>${parts.map(({ xsd }) => xsd).join('')}</x:${kind}>`;
    if (int(3)) return { xsd: inline(occurs), add };
    const name = fresh('g');
    return {
      xsd: `<x:group ref="${global(anyHome(), name, `<x:group name="${name}">${inline('')}</x:group>`)}"${occurs}/>`,
      add,
    };
  }

  /** A sequence's turns, which lie under a symbol, become one entry for each in its fields. To a list, [] is a value. */
  function byTurn(object) {
    const fields = Object.entries(object);
    for (const own of Object.getOwnPropertySymbols(object)) {
      const turns = object[own].map(byTurn);
      for (const key of new Set(turns.flatMap(Object.keys))) {
        const entries = turns.map((turn) => turn[key] ?? (lists.has(key) ? null : []));
        fields.push([key, turns.length === 1 ? entries[0] : entries]);
      }
    }
    return Object.fromEntries(fields);
  }

  function particle(depth, nesting, isGroup = nesting > 0 && !int(3)) {
    const [min, max] = pick([
      [1, 1],
      [1, 1],
      [0, 1],
      [0, 'unbounded'],
      [1, 'unbounded'],
    ]);
    const occurs = ` minOccurs="${min}" maxOccurs="${max}"`;
    const { xsd, add } = isGroup ? group(depth, nesting, occurs) : element(depth, occurs);
    return { xsd, fill: (object) => some(min, max === 1 ? 1 : 3, () => add(object)) };
  }

  function complex(depth) {
    const define = (more, content) => {
      const name = fresh('T');
      return global(anyHome(), name, `<x:complexType name="${name}"${more}>${content}</x:complexType>`);
    };
    const joined = (parts) => parts.map(({ xsd }) => xsd).join('');
    const filled = (parts, object = {}) => {
      for (const { fill } of parts) fill(object);
      const entries = Object.entries(byTurn(object)).map(([key, value]) => [
        key,
        /^[es]/.test(key) && value.length === 1 && int(2) ? value[0] : value,
      ]);
      return Object.fromEntries(
        entries
          .map((entry) => [int(100), entry])
          .sort(([a], [b]) => a - b)
          .map(([, entry]) => entry),
      );
    };
    const extension = (kind, base, parts) =>
      `<x:${kind}Content><x:extension base="${base}">${joined(parts)}</x:extension></x:${kind}Content>`;
    if (!int(6)) {
      const [text, parts] = [simple(), some(0, 2, attribute)];
      const name = define('', extension('simple', text.name, parts));
      return {
        name,
        isComplex: true,
        holdsList: text.isList,
        make: () => filled(parts, { '#text': text.make() }),
      };
    }
    const members = () => [particle(depth, 2, true), ...some(0, 2, attribute)];
    const [parts, style] = [members(), pick(['plain', 'plain', 'heir', 'base', 'abstract'])];
    const name = define(` abstract="${style === 'abstract'}"`, joined(parts));
    if (style === 'plain') return { name, isComplex: true, make: () => filled(parts) };
    const more = members();
    const heir = define('', extension('complex', name, more));
    const told = () =>
      style === 'base' || (style === 'abstract' && int(2)) ? { '@xsi:type': heir.slice(2) } : {};
    return {
      name: style === 'heir' ? heir : name,
      isComplex: true,
      make: () => filled([...parts, ...more], told()),
    };
  }

  const root = complex(2);
  globals.a.push(`<x:element name="root" type="${root.name}"/>`);
  const prefixes = `xmlns:x="http://www.w3.org/2001/XMLSchema" xmlns:a="urn:a" xmlns:b="urn:b"`;
  const schema = (home, other, include = '') =>
    `<x:schema ${prefixes} targetNamespace="${NAMESPACES[home]}" elementFormDefault="${pick(['', 'un'])}qualified"
      attributeFormDefault="${pick(['', 'un'])}qualified">${include}
      <x:import namespace="${NAMESPACES[other]}" schemaLocation="${other}.xsd"/>${globals[home].join('\n')}</x:schema>`;
  return {
    schemas: {
      'a.xsd': schema('a', 'b', '<x:include schemaLocation="common.xsd"/>'),
      'b.xsd': schema('b', 'a'),
      'common.xsd': `<x:schema ${prefixes}>${COMMON}</x:schema>`,
    },
    object: root.make(),
  };
}
