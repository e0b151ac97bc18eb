import { readdirSync, readFileSync } from 'node:fs';
import { join, sep } from 'node:path';
import { fileURLToPath } from 'node:url';

export const root = fileURLToPath(new URL('../..', import.meta.url));

/** Paths from the root of the repository. */
export const pages = [
  'README.md',
  ...readdirSync(join(root, 'docs'), { recursive: true, encoding: 'utf8' })
    .filter((file) => file.endsWith('.md'))
    .map((file) => `docs/${file.replaceAll(sep, '/')}`),
];

const FENCED = /^( *)```(\w*).*\n([\s\S]*?)^\1```/gm;

export const read = (page: string) => readFileSync(join(root, page), 'utf8');

/** A page's fenced blocks, each with all the text before it. */
export function blocksOf(page: string) {
  const text = read(page);
  return [...text.matchAll(FENCED)].map(({ 0: block, 2: language, 3: code, index }) => ({
    block,
    language,
    code,
    before: text.slice(0, index),
  }));
}

/** A page's ```js blocks, each named for the line on which it starts. */
export function examplesOf(page: string) {
  return blocksOf(page)
    .filter(({ language }) => language === 'js')
    .map(({ block, code, before }) => ({
      name: `${page}:${before.split('\n').length}`,
      code,
      isProgram: /^\s*import\s/m.test(code),
      needsPostgres: /^ *```js postgres\b/.test(block),
    }));
}

/** The targets of a page's relative links. */
export function linksOf(page: string) {
  const prose = read(page).replace(FENCED, '');
  return [...prose.matchAll(/\]\(([^)\s]+)\)/g)]
    .map(([, link]) => link)
    .filter((link) => !/^\w+:/.test(link));
}

/** The anchors that GitHub gives a page's headings. */
export function anchorsOf(page: string) {
  const prose = read(page).replace(FENCED, '');
  return [...prose.matchAll(/^#+ (.+)$/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );
}
