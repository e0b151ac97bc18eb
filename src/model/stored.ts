/** A body as it comes out of the store. Text and bytes stay as they are, and in any other value a `Date` is a string. */
export type Stored<Body> = unknown extends Body
  ? Body
  : Body extends string | Uint8Array
    ? Body
    : Body extends ArrayBuffer | ArrayBufferView
      ? Uint8Array
      : AfterJson<Body>;

type Callable = (...given: never) => unknown;

type AfterJson<Value> = unknown extends Value
  ? Value
  : Value extends string | number | boolean | null | undefined
    ? Value
    : Value extends { toJSON(): infer Json }
      ? Json
      : Value extends bigint
        ? string
        : Value extends readonly unknown[]
          ? Items<Value>
          : {
              [Key in keyof Value as IsDropped<Value[Key]> extends true ? never : Key]: AfterJson<Value[Key]>;
            };

/** A tuple keeps its places. A plain array is written out, so that a recursive type is not expanded without end. */
type Items<List extends readonly unknown[]> = List[number][] extends List
  ? AfterJson<List[number]>[]
  : { [Index in keyof List]: AfterJson<List[Index]> };

type IsDropped<Field> = unknown extends Field ? false : [Field] extends [Callable | symbol] ? true : false;
