import { existsSync } from 'node:fs';
import { appendFile, readFile, writeFile } from 'node:fs/promises';
import { CONFIG_NAMES } from './config-file.js';
import { DATA_FOLDER, FILES } from './init-files.js';
import { print } from './terminal.js';

const NEXT = `
Next, run this. It delivers a first message, and prints a link to the console:
  npx lastword serve
The tutorial goes on from there: node_modules/lastword/docs/tutorial.md`;

export async function init(): Promise<void> {
  await refuseToReplace();
  for (const { name, purpose, content } of FILES) {
    const isNew = !existsSync(name);
    if (isNew) await writeFile(name, content, { flag: 'wx' });
    await print(`${isNew ? 'Wrote' : 'Kept'} ${name}, ${purpose}.`);
  }
  if (await ignoreInGit(`${DATA_FOLDER}/`))
    await print(`Added ${DATA_FOLDER}/, where messages will be kept, to .gitignore.`);
  await print(NEXT);
}

/** Files that an earlier `init` wrote are no obstacle while they are unchanged, so that it can be run again. */
async function refuseToReplace(): Promise<void> {
  const refuse = (reason: string): never => {
    throw new Error(`Nothing was written, because ${reason}`);
  };
  for (const name of new Set([...CONFIG_NAMES, ...FILES.map(({ name }) => name)])) {
    if (!existsSync(name)) continue;
    if ((await readFile(name, 'utf8')) === FILES.find((file) => file.name === name)?.content) continue;
    refuse(`${name} exists already. Move it away, or run "lastword init" in another folder.`);
  }
  if (existsSync(DATA_FOLDER) && !existsSync(CONFIG_NAMES[0]))
    refuse(`${DATA_FOLDER} exists already, and its messages would go to the mock. Move it away first.`);
}

/** Adds a line to .gitignore, and keeps what is there. Returns false if it has that line already. */
async function ignoreInGit(line: string): Promise<boolean> {
  const text = existsSync('.gitignore') ? await readFile('.gitignore', 'utf8') : '';
  if (text.split(/\r?\n/).includes(line)) return false;
  await appendFile('.gitignore', `${text === '' || text.endsWith('\n') ? '' : '\n'}${line}\n`);
  return true;
}
