import { pbkdf2Sync } from 'node:crypto';

/** A fixed amount of work. A loop that watched the clock would also count the time that other processes have the CPU. */
export const burn = (iterations) => pbkdf2Sync('', '', iterations, 32, 'sha256');

/** How many iterations take a millisecond here, by the fastest of several tries. */
export function iterationsPerMs() {
  const iterations = 5000;
  const timesMs = Array.from({ length: 30 }, () => {
    const start = performance.now();
    burn(iterations);
    return performance.now() - start;
  });
  return Math.round(iterations / Math.min(...timesMs));
}
