import { z } from 'zod';
import { callable } from '../../model/options.js';
import type { Stored } from '../../model/stored.js';
import { type Delivery, type OutgoingMessage, outgoing } from '../transport.js';
import { Unsendable } from './unsendable.js';

const methods = ['POST', 'PUT', 'PATCH', 'DELETE', 'GET', 'MERGE'] as const;

type Method = (typeof methods)[number];
type MethodFunction<Body> = (message: OutgoingMessage<Stored<Body>>) => Method | Promise<Method>;

export type MethodOption<Body> = Method | MethodFunction<Body>;

/** A method, and whether the message's body goes with it. */
export interface Verb {
  method: Method;
  hasBody: boolean;
}

const EXPECTED = `expected one of ${methods.join(', ')}`;
const methodName = z.string().toUpperCase().pipe(z.enum(methods));

export const methodOption = z.union([methodName, callable<MethodFunction<never>>()], {
  error: `${EXPECTED}, or a function of the message`,
});

/**
 * A fixed `DELETE` carries the body, which may say what to delete. For one that a function chose, the body was only
 * the sign to delete, and many servers refuse a `DELETE` that has one.
 */
export function verbOf(option: MethodOption<never>, delivery: Delivery): Verb | Promise<Verb> {
  return typeof option === 'function' ? ask(option, delivery) : { method: option, hasBody: option !== 'GET' };
}

async function ask(choose: MethodFunction<never>, delivery: Delivery): Promise<Verb> {
  const { data: method } = methodName.safeParse(await choose(outgoing(delivery)));
  if (!method) throw new Unsendable('invalid_method', `No method for this message: ${EXPECTED}.`);
  return { method, hasBody: method !== 'GET' && method !== 'DELETE' };
}
