// The name characters of XML 1.0, fifth edition. Those from U+10000 to U+EFFFF are matched as surrogate halves.
const NAME_START = String.raw`A-Z_a-z\xC0-\xD6\xD8-\xF6\xF8-\u02FF\u0370-\u037D\u037F-\u1FFF\u200C\u200D\u2070-\u218F\u2C00-\u2FEF\u3001-\uDB7F\uDC00-\uDFFF\uF900-\uFDCF\uFDF0-\uFFFD`;
const LOCAL_NAME = String.raw`[${NAME_START}][\u0300-\u036F${NAME_START}\d.\xB7\u203F\u2040-]*`;

/** The source of a pattern for a name, with or without a prefix. */
export const QUALIFIED_NAME = `${LOCAL_NAME}(?::${LOCAL_NAME})?`;

const WHOLE_NAME = new RegExp(`^${QUALIFIED_NAME}$`);
/** Joiners, ties and astral characters, such as emoji. Parsers that follow an earlier edition refuse them in names. */
const UNPORTABLE = /\u200C|\u200D|[\u203F\u2040\uD800-\uDFFF]/;

/** Whether an object's key may be written as the name of an element or an attribute. */
export const isWritableName = (name: string): boolean => WHOLE_NAME.test(name) && !UNPORTABLE.test(name);
