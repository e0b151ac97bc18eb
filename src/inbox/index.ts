// TypeScript loads no @types package unless it is asked to.
/// <reference types="node" preserve="true" />

export { type ErrorCode, LastwordError } from '../model/errors.js';
export type { EffectContext, InboxTransaction } from '../store/inbox.js';
export type { WrapOptions } from './identify.js';
export type { Inbox } from './inbox.js';
export { type InboxOptions, openInbox } from './open.js';
export type { Interrupted, OnceOptions, Resolution } from './runner.js';
export type { SavedResponse } from './saved-response.js';
