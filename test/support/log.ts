import { EventEmitter, once } from 'node:events';
import pino from 'pino';

/** A real pino, and the lines that it has written. */
export function collectLog() {
  const [lines, events] = [[], new EventEmitter()];
  const write = (line) => lines.push(JSON.parse(line)) && events.emit('line');
  const logger = pino(
    { level: 'debug', base: undefined, timestamp: false, formatters: { level: (level) => ({ level }) } },
    { write },
  );
  const of = (event) => lines.filter((line) => line.event === event);
  return {
    logger,
    lines,
    of,
    /** Resolves with the lines of an event, once there are so many. */
    async logged(event, count = 1) {
      while (of(event).length < count) await once(events, 'line');
      return of(event);
    },
  };
}
