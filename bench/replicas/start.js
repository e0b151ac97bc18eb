import { fork } from 'node:child_process';
import { ask } from '../harness.js';

/** Opens a broker in a process of its own. `run` calls one of the commands in replica.js, one at a time. */
export async function startReplica(options) {
  const child = fork(new URL('replica.js', import.meta.url), { execArgv: ['--expose-gc'] });
  child.on('exit', (code, signal) => {
    if (code !== 0) throw new Error(`A replica ended with ${signal ?? code}.`);
  });
  const run = async (command, argument) => (await ask(child, { command, argument })).result;
  await run('open', options);
  return {
    run,
    async close() {
      await run('close');
      child.disconnect();
    },
  };
}
