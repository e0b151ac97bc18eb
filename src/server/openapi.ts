import { STATUS_CODES } from 'node:http';
import { z } from 'zod';
import { STATUSES } from './answer.js';
import { problem } from './responses/messages.js';
import { components } from './responses/shared.js';
import type { Route } from './route.js';

type Schema = Record<string, unknown>;

const SECURITY_SCHEMES = {
  token: { type: 'http', scheme: 'bearer', description: 'The `token`, or for a GET the `readToken`.' },
  basic: { type: 'http', scheme: 'basic', description: 'Any user name, with a token as the password.' },
  sender: {
    type: 'http',
    scheme: 'bearer',
    description: 'The token of one of the `senders`. It reaches only its own destinations and messages.',
  },
};

const SECURITY = [{ token: [] }, { basic: [] }];

const reference = (id: string): string => `#/components/schemas/${id}`;

/** The OpenAPI 3.1 document, from the schemas that the routes check their requests with. */
export function openApi(routes: readonly Route[], prefix: string): object {
  const paths: Record<string, Record<string, object>> = {};
  for (const route of routes) {
    const path = route.path.replace(/:(\w+)/g, '{$1}');
    paths[path] = { ...paths[path], [route.method.toLowerCase()]: operation(route) };
  }
  const { schemas } = z.toJSONSchema(components, { uri: reference, io: 'input' });
  return {
    openapi: '3.1.0',
    info: { title: 'Lastword', version: '1', description: describeStatuses() },
    servers: [{ url: prefix || '/' }],
    security: SECURITY,
    paths,
    components: {
      securitySchemes: SECURITY_SCHEMES,
      schemas: Object.fromEntries(Object.entries(schemas).map(([id, schema]) => [id, embeddable(schema)])),
    },
  };
}

function describeStatuses(): string {
  const codes: Record<number, string[]> = {};
  for (const [code, status] of Object.entries(STATUSES))
    codes[status] = [...(codes[status] ?? []), `\`${code}\``];
  const lines = Object.entries(codes).map(([status, each]) => `- ${status}: ${each.join(', ')}`);
  return ["A refusal's status follows from its `code`:", '', ...lines].join('\n');
}

function operation(route: Route): object {
  const body = route.body ?? route.rawBody;
  const responses = Object.entries(route.responses).map(([status, shape]) => [
    status,
    { description: STATUS_CODES[status], content: shape === '' ? undefined : content(shape) },
  ]);
  return {
    operationId: route.name,
    summary: route.summary,
    description: route.description,
    security: securityOf(route),
    parameters: parameters(route),
    requestBody: body && { required: true, content: content(body === 'any' ? '*/*' : body) },
    responses: {
      ...Object.fromEntries(responses),
      default: {
        description: 'A refusal.',
        content: { 'application/problem+json': { schema: schemaOf(problem) } },
      },
    },
  };
}

function securityOf({ needs, allowsSenders }: Route): object[] | undefined {
  if (needs === 'none') return [];
  return allowsSenders ? [...SECURITY, { sender: [] }] : undefined;
}

function parameters({ path, query, headers = {} }: Route): object[] {
  const text = { type: 'string' };
  return [
    ...[...path.matchAll(/:(\w+)/g)].map(([, name]) => ({ name, in: 'path', required: true, schema: text })),
    ...Object.entries(query?.shape ?? {}).map(([name, field]) => {
      const { description, ...schema } = schemaOf(field);
      return { name, in: 'query', required: !field.safeParse(undefined).success, description, schema };
    }),
    ...Object.entries(headers).map(([name, description]) => ({
      name,
      in: 'header',
      description,
      schema: text,
    })),
  ];
}

function content(shape: z.ZodType | string): object {
  return typeof shape === 'string' ? { [shape]: {} } : { 'application/json': { schema: schemaOf(shape) } };
}

function schemaOf(schema: z.ZodType): Schema {
  const id = components.get(schema)?.id;
  return id
    ? { $ref: reference(id) }
    : embeddable(z.toJSONSchema(schema, { io: 'input', unrepresentable: 'any' }));
}

function embeddable({ $schema: _dialect, $id: _id, id: _name, ...schema }: Schema): Schema {
  return schema;
}
