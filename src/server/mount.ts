import type { Broker, BrokerParts } from '../broker.js';
import { parseOptions } from '../model/options.js';
import { Api } from './api.js';
import type { Mount } from './handles.js';
import { type MountOptions, mountOptions } from './options.js';

export function mount(broker: Broker, parts: BrokerParts, given: MountOptions): Mount {
  const api = new Api(broker, parts, parseOptions(mountOptions, given, 'mount()'));
  api.open();
  return { token: api.token, handle: api.handle, upgrade: api.upgrade, close: () => api.close() };
}
