import type { Broker } from './broker.js';
import type { BrokerOptions } from './input/broker-options.js';
import type { TopicNames } from './input/topics.js';
import type { TopicTypes } from './model/topic.js';
import type { ListenOptions } from './server/options.js';
import type { Destinations } from './transports/destination.js';

/** What `lastword.config.mjs` exports by default. A relative `path` starts from that file's folder. */
export interface Config<D extends Destinations = Destinations, T extends TopicTypes = TopicTypes>
  extends BrokerOptions<D, T> {
  listen?: ListenOptions;
  /** How long `serve` waits for attempts that are under way when it is told to stop. Default 5 s. */
  graceMs?: number;
  /**
   * Called once `serve` listens, to send messages or add listeners. If it throws or rejects, `serve` stops and exits
   * with 1. A stop does not wait for it.
   */
  onStart?(broker: Broker<D, T>): unknown;
}

/** Returns its argument. It is there so that an editor can check a config file. */
export function defineConfig<
  D extends Destinations,
  Names extends string = never,
  T extends TopicTypes = Record<Names, unknown>,
>(config: Config<D, T> & TopicNames<Names>): Config<D, T>;
export function defineConfig(config: Config): Config {
  return config;
}
