/** A deep copy of plain data and bytes. It is several times quicker than `structuredClone` for values this small. */
export function copy<Value>(value: Value): Value {
  if (typeof value !== 'object' || value === null) return value;
  if (value instanceof Uint8Array) return new Uint8Array(value) as Value;
  if (Array.isArray(value)) return value.map(copy) as Value;
  const fields = { ...value };
  for (const name in fields) if (typeof fields[name] === 'object') fields[name] = copy(fields[name]);
  return fields;
}
