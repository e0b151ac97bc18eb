import { hash } from 'node:crypto';

/** A key that follows from the text, in the form of a random UUID, which some receivers insist on. */
export const uuidOf = (text: string): string =>
  hash('sha256', text).replace(/^(.{8})(.{4})(.{3})(.{3})(.{12}).*/, '$1-$2-4$3-8$4-$5');
