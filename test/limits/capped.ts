import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { onTestFinished } from 'vitest';
import { tempFolder } from '../support/broker.js';

/**
 * Runs one case of a script in `children` against the built package, in a process whose heap is capped.
 * Rejects if that runs out of memory. Bytes live outside the heap, so `peakMb` tells all that it took.
 */
export async function capped(heapMb, script, name, path = tempFolder()) {
  const file = fileURLToPath(new URL(`children/${script}.js`, import.meta.url));
  const running = promisify(execFile)(process.execPath, [`--max-old-space-size=${heapMb}`, file, name, path]);
  onTestFinished(() => void running.child.kill('SIGKILL'));
  return JSON.parse((await running).stdout);
}
