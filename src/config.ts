import type { BrokerOptions } from './input/broker-options.js';
import type { ListenOptions } from './server/options.js';
import type { Destinations } from './transports/destination.js';

/** What `lastword.config.mjs` exports by default. A relative `path` starts from that file's folder. */
export interface Config<D extends Destinations = Destinations> extends BrokerOptions<D> {
  listen?: ListenOptions;
  /** How long `serve` waits for attempts that are under way when it is told to stop. Default 5 s. */
  graceMs?: number;
}

/** Returns its argument. It is there so that an editor can check a config file. */
export function defineConfig<D extends Destinations>(config: Config<D>): Config<D> {
  return config;
}
