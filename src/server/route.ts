import { z } from 'zod';
import { parseOptions } from '../model/options.js';
import type { Requirement } from './access.js';
import type { Answer } from './answer.js';
import type { Context } from './context.js';
import { readJson } from './request-body.js';
import { parseQuery } from './url.js';

/** One description serves to check a request, to answer it and to document it. */
export interface Route extends Requirement {
  /** The OpenAPI operation id. */
  name: string;
  method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  path: string;
  summary: string;
  /** The fine print that the summary has no room for. */
  description?: string;
  query?: z.ZodObject;
  /** Request headers that mean something, with what they mean. */
  headers?: Record<string, string>;
  /** A JSON body. */
  body?: z.ZodType;
  /** A body that the route reads itself: its JSON schema, or any bytes at all. */
  rawBody?: z.ZodType | 'any';
  /** By status: a JSON schema, or a media type. */
  responses: Record<number, z.ZodType | string>;
  handle(context: Context, params: Params): Promise<Answer>;
}

/** The value of each `:name` in a route's path. */
export type Params = Record<string, string>;

type NamesIn<Path> = Path extends `${string}:${infer Rest}`
  ? Rest extends `${infer Name}/${infer Tail}`
    ? Name | NamesIn<Tail>
    : Rest
  : never;

interface Spec<Path extends string, Query extends z.ZodObject, Body extends z.ZodType>
  extends Omit<Route, 'handle'> {
  path: Path;
  query?: Query;
  body?: Body;
  handle(
    context: Context,
    input: { params: Record<NamesIn<Path>, string>; query: z.output<Query>; body: z.output<Body> },
  ): Promise<Answer> | Answer;
}

const noQuery = z.strictObject({});

export function route<Path extends string, Query extends z.ZodObject, Body extends z.ZodType>(
  spec: Spec<Path, Query, Body>,
): Route {
  return {
    ...spec,
    async handle(context, params) {
      const query = parseQuery(spec.query ?? noQuery, context.search) as z.output<Query>;
      const body = spec.body && parseOptions(spec.body, await readJson(context), 'The body');
      return spec.handle(context, {
        params: params as Record<NamesIn<Path>, string>,
        query,
        body: body as z.output<Body>,
      });
    },
  };
}
