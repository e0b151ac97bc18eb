import { randomBytes } from 'node:crypto';
import { mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Level } from 'level';
import { handler } from '../../src/index.js';
import { subfolderOf } from '../../src/store/level/layout.js';
import { open, tempFolder } from '../support/broker.js';

// LevelDB's log is made of 32 KiB blocks. A record is a checksum (4 bytes), a length (2), a type (1) and data.
export const BLOCK = 32 * 1024;
const HEADER = 7;

/** A closed store with one commit for each waiting message. They are in the log until it is opened again. */
export async function stocked(count, { path = tempFolder(), body = 'x' } = {}) {
  const broker = await open({ crm: handler(() => {}) }, { path });
  await broker.destination('crm').pause();
  const ids = [];
  while (ids.length < count) ids.push((await broker.send('crm', body)).id);
  await broker.close();
  return { path, ids };
}

/** The path of one of LevelDB's files, by its name. */
export const inStore = (path, name) => join(subfolderOf(path), name);

export const fileOf = (path, pattern) =>
  inStore(
    path,
    readdirSync(subfolderOf(path)).find((file) => pattern.test(file)),
  );

export function edit(file, change) {
  const bytes = readFileSync(file);
  writeFileSync(file, change(bytes) ?? bytes);
}

export const editLog = (path, change) => edit(fileOf(path, /\.log$/), change);

export function flip(bytes, offset, bit = 1) {
  bytes[offset] ^= bit;
}

export function recordsOfLastBlock(log) {
  const offsets = [];
  for (let at = log.length - (log.length % BLOCK); at < log.length; at += HEADER + log.readUInt16LE(at + 4)) {
    offsets.push(at);
  }
  return offsets;
}

export async function withLevel(path, use, folder = subfolderOf(path)) {
  const db = new Level(folder);
  await db.open();
  await use(db);
  await db.close();
}

/** The bytes of every file in a closed store's folder, by name. */
export function contentsOf(path) {
  const files = readdirSync(path, { recursive: true }).filter((file) => statSync(join(path, file)).isFile());
  return Object.fromEntries(files.map((file) => [file, readFileSync(join(path, file), 'latin1')]));
}

/** Random text is hardly compressed, so it can be found in the files. */
export const secret = (bytes = 150) => randomBytes(bytes).toString('base64url');

/** Those of the secrets that are in some file. Reading `LOCK` would release the lock. */
export function inFiles(path, secrets) {
  const files = readdirSync(path, { recursive: true, withFileTypes: true })
    .filter((file) => file.isFile() && file.name !== 'LOCK')
    .map((file) => readFileSync(join(file.parentPath, file.name)));
  // Compression can break up any one part, by chance.
  const parts = (text) => [text.slice(20, 44), text.slice(-48, -24), text.slice(-24)];
  return secrets.filter((text) => files.some((file) => parts(text).some((part) => file.includes(part))));
}

export const isInFiles = (path, text) => inFiles(path, [text]).length > 0;

/** Other people's files, under every kind of name that LevelDB or a store uses. */
export const STRAYS = {
  '20270101.log': 'The app has started.\n'.repeat(5000),
  '20270102.log': '',
  '20270103.log': '\x1f\x8b\x08\0 compressed',
  '1.log': 'mine',
  '000003.log': 'mine',
  '000004.ldb': 'mine',
  '000005.sst': 'mine',
  '000006.dbtmp': 'mine',
  'MANIFEST-000001': 'mine',
  LOG: 'Ignoring error in my own job\n',
  'LOG.old': 'mine',
  'owner-1': 'mine',
  [`owner-${process.pid}/notes.txt`]: 'mine',
  'opening-abcdef/000003.log': 'mine',
  'damaged-logs/notes.txt': 'mine',
  'package.json': '{}',
};

export function writeFiles(path, files) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(path, name)), { recursive: true });
    writeFileSync(join(path, name), content, 'latin1');
  }
  return path;
}

/** The files of a folder that are outside the store's subfolder. */
export const besideStore = (path) =>
  Object.fromEntries(Object.entries(contentsOf(path)).filter(([file]) => !file.startsWith(subfolderOf('.'))));
