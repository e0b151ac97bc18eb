// Sets LD_PRELOAD for the trials and the servers. PostgreSQL may run as another user, and both servers run in folders
// of their own, so every library is put where anyone can read it, under an absolute path.
import { execFileSync } from 'node:child_process';
import { chmodSync, copyFileSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { fileURLToPath } from 'node:url';

const READABLE_BY_ALL = 0o755;

/** Passes on the libraries of this process's LD_PRELOAD, and adds one that delays syncs if a delay is given. */
export function preloadIntoChildren(syncDelayMs) {
  const given = process.env.LD_PRELOAD?.split(/[: ]/).filter(Boolean) ?? [];
  if (given.length === 0 && !syncDelayMs) return;

  const folder = mkdtempSync(join(tmpdir(), 'lastword-bench-'));
  process.on('exit', () => rmSync(folder, { recursive: true }));
  chmodSync(folder, READABLE_BY_ALL);

  const libraries = given.map((library, index) => {
    // The linker finds a bare name in the system's folders.
    if (!library.includes('/')) return library;
    const copy = join(folder, `${index}-${basename(library)}`);
    copyFileSync(library, copy);
    chmodSync(copy, READABLE_BY_ALL);
    return copy;
  });
  if (given.length > 0) console.log(`Every contestant and server preloads ${given.join(', ')}.`);

  if (syncDelayMs) {
    libraries.push(compileSlowSync(folder, Number(syncDelayMs)));
    console.log(`Every sync takes ${syncDelayMs} ms longer.`);
  }
  process.env.LD_PRELOAD = libraries.join(':');
}

function compileSlowSync(folder, delayMs) {
  if (!(delayMs >= 0 && Number.isFinite(delayMs)))
    throw new Error('SYNC_DELAY_MS must be a number, 0 or more.');
  if (process.platform !== 'linux')
    throw new Error('SYNC_DELAY_MS works only on Linux, as it needs LD_PRELOAD.');
  const source = fileURLToPath(new URL('slow-sync.c', import.meta.url));
  const library = join(folder, 'slow-sync.so');
  const delay = `-DDELAY_NS=${Math.round(delayMs * 1e6)}LL`;
  try {
    execFileSync('cc', ['-shared', '-fPIC', delay, '-o', library, source, '-ldl']);
  } catch (cause) {
    throw new Error('SYNC_DELAY_MS needs a working C compiler as cc (apt-get install gcc libc6-dev).', {
      cause,
    });
  }
  chmodSync(library, READABLE_BY_ALL);
  return library;
}
