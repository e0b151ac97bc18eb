import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Answer } from './answer.js';

// What a page on another origin needs, once `Access` has let it in.

export function allowOrigin(response: ServerResponse, origin: string): void {
  response.setHeader('access-control-allow-origin', origin).setHeader('vary', 'origin');
}

export function preflight({ headers }: IncomingMessage): Answer {
  return {
    status: 200,
    headers: {
      'access-control-allow-methods': 'GET, POST, PATCH, DELETE',
      'access-control-allow-headers': headers['access-control-request-headers'] ?? '',
      'access-control-max-age': '600',
    },
    body: '',
  };
}
