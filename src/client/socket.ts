import { toBase64url } from '@exodus/bytes/base64.js';
import { type Frame, HEARTBEAT_MS, STREAM_PROTOCOL, TOKEN_PROTOCOL } from '../model/wire.js';
import type { Connection } from './connection.js';

const SILENCE_MS = 3 * HEARTBEAT_MS;

/** The part of the WebSocket API that browsers and `ws` share. */
interface Socket {
  onmessage: ((event: { data: string }) => void) | null;
  onclose: (() => void) | null;
  onerror: (() => void) | null;
  close(): void;
  terminate?(): void;
}
type SocketClass = new (url: string, protocols: string[]) => Socket;

async function socketClass(): Promise<SocketClass> {
  const { WebSocket: builtIn, process } = globalThis as {
    WebSocket?: unknown;
    process?: { versions?: { node?: string } };
  };
  // Node uses `ws`: Node 20 has no WebSocket, and that of later versions cannot disconnect from a stalled server.
  if (builtIn && !process?.versions?.node) return builtIn as SocketClass;
  // In a bundle for the browser, as Electron's pages run, `ws` is an empty stub.
  return ((await import('ws')).WebSocket ?? builtIn) as SocketClass;
}

/**
 * Reads one WebSocket until it is lost or silent, `signal` aborts, or `onFrame` answers that it has had enough.
 * Resolves with whether the server had greeted it.
 */
export async function readStream(
  connection: Connection,
  query: object,
  signal: AbortSignal,
  onFrame: (frame: Frame) => 'more' | 'enough',
): Promise<boolean> {
  const Socket = await socketClass();
  if (signal.aborted) return false;
  const token = TOKEN_PROTOCOL + toBase64url(new TextEncoder().encode(connection.token));
  const socket = new Socket(connection.url('/stream', query).replace(/^http/, 'ws'), [
    STREAM_PROTOCOL,
    token,
  ]);
  let greeted = false;

  return new Promise((resolve, reject) => {
    const end = (): void => {
      clearTimeout(silence);
      signal.removeEventListener('abort', end);
      socket.onmessage = socket.onclose = null;
      if (socket.terminate) socket.terminate();
      else socket.close();
      resolve(greeted);
    };
    let silence = setTimeout(end, SILENCE_MS);
    signal.addEventListener('abort', end);
    socket.onerror = () => {};
    socket.onclose = end;
    socket.onmessage = ({ data }) => {
      clearTimeout(silence);
      silence = setTimeout(end, SILENCE_MS);
      greeted = true;
      try {
        if (onFrame(JSON.parse(data)) === 'enough') end();
      } catch (error) {
        reject(error);
        end();
      }
    };
  });
}
