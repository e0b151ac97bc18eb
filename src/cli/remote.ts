import { type Client, connect } from '../client/index.js';
import { usageError } from './exit.js';

export interface RemoteFlags {
  url: string;
  token?: string;
  json?: boolean;
}

export function clientOf({ url, token }: RemoteFlags): Client {
  if (!token) throw usageError("Give the broker's token in LASTWORD_TOKEN, or with --token.");
  if (!/^https?:\/\/[^/]/.test(url))
    throw usageError('--url or LASTWORD_URL must start with http:// or https://.');
  return connect({ url, token });
}
