// These are apart from the code that uses them, so that an app compiles without the types of `pg`.

/** What is used of a `Pool` of the `pg` package. */
export interface PostgresPool {
  connect(): Promise<unknown>;
  readonly totalCount: number;
}

export type PostgresOptions = (
  | { url: string | undefined; pool?: undefined }
  | { pool: PostgresPool; url?: undefined }
) & {
  /** The schema that holds the store's tables. The default is `lastword`. */
  schema?: string;
};
