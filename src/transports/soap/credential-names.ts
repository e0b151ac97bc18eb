import { localOf } from '../../xml/namespaces.js';

// As with HTTP headers, a credential is known by its name. The last word says what a value is: a `SessionToken` is a
// token, and a `SessionMode` a mode.

const CREDENTIAL = new RegExp(
  `(?:${[
    'passw(?:or)?d|passwort|pwd|pass ?(?:phrase|code|key)|secret|token|signature|credentials?',
    String.raw`\b(?:pass|pw|pin|otp|jwt|auth|authentication|authori[sz]ation)`,
    '^(?:key|session|ticket|licen[cs]e)|(?:auth|authentication|login|security|session) ?ticket',
    '(?:session|token) ?(?:id|guid|handle)',
    '(?:api|access|auth|authentication|authori[sz]ation|licen[cs]e|pin|secret|security|session) ?(?:key|code)',
    '(?:account|app|application|client|consumer|developer|private|shared|subscription|user) ?key',
  ].join('|')})$`,
);
/** Suffixes that give only the form of a value, as in `PasswordHash`. The word before them says what the value is. */
const FORM = / (?:value|text|string|hash|digest|data)$/;
/** Names that say little alone, so they are read together with the parent's name, as in `Session/Id`. */
const VAGUE = /^(?:id|guid|handle|code|value|text|string|hash|digest|data)$/;
const ABOUT_ACCESS =
  /passw|passport|pwd|secret|token|session|signature|credential|ticket|licen[cs]e|security|login|auth(?!or(?!i[sz]))/;

/** `wsse:APIKey2` is `api key`. */
const wordsOf = (name: string): string =>
  (localOf(name).match(/[A-Z]+(?![a-z])|[A-Z]?[a-z]+/g) ?? []).join(' ').toLowerCase();

/** Whether the text of an element or attribute is a credential. */
export function namesCredential(name: string, parent = ''): boolean {
  const own = wordsOf(name);
  const words = VAGUE.test(own) ? `${wordsOf(parent).replace(/( soap)? (header|info)$/, '')} ${own}` : own;
  return CREDENTIAL.test(words.replace(FORM, ''));
}

/** Whether an element's name suggests that it may contain credentials. */
export const concernsAccess = (name: string): boolean => ABOUT_ACCESS.test(wordsOf(name));
