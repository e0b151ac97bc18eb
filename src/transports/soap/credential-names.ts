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
/** These name the form of a value, and what it is stands before them. */
const FORM = / (?:value|text|string|hash|digest|data)$/;
/** These say little alone, so they are read after their parent's name, as in `Session/Id`. */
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

/** Whether an element is of the kind that holds credentials, among other things. */
export const concernsAccess = (name: string): boolean => ABOUT_ACCESS.test(wordsOf(name));
