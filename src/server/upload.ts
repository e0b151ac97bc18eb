import type { IncomingMessage } from 'node:http';
import type { Environment } from '../engine/engine.js';
import { ByteSemaphore } from '../model/byte-semaphore.js';
import { limits } from '../model/limits.js';

/** While others wait for its room, an upload has to bring `limits.smallBytes` in each such period. */
const STALL_MS = 10_000;

/** Medium bodies have room of their own, so that slow uploads of large ones cannot keep them out. */
type Rooms = Record<'medium' | 'large', ByteSemaphore>;

/** All of a broker's servers and mounts share them. */
const roomsByBroker = new WeakMap<Environment, Rooms>();

function roomsOf(environment: Environment): Rooms {
  const rooms = roomsByBroker.get(environment) ?? {
    medium: new ByteSemaphore(limits.mediumUploadsBytes),
    large: new ByteSemaphore(limits.largeUploadsBytes),
  };
  roomsByBroker.set(environment, rooms);
  return rooms;
}

/** The memory that one request's body holds, from when it turns out not to be small until it is on disk. */
export class Upload {
  readonly #environment: Environment;
  #room: ByteSemaphore | undefined;
  #bytes = 0;

  constructor(environment: Environment) {
    this.#environment = environment;
  }

  get hasRoom(): boolean {
    return this.#room !== undefined;
  }

  /** To be called at most once, and awaited. A body that waited for more while it held some could wait for ever. */
  async reserve(bytes: number): Promise<void> {
    this.#room = roomsOf(this.#environment)[bytes <= limits.mediumBytes ? 'medium' : 'large'];
    await this.#room.acquire(bytes);
    this.#bytes = bytes;
  }

  /** Gives back the room that is held, except for `keptBytes`. */
  releaseAllBut(keptBytes: number): void {
    if (keptBytes >= this.#bytes) return;
    this.#room?.release(this.#bytes - keptBytes);
    this.#bytes = keptBytes;
  }

  /** Yields the request's chunks. After the first few it waits until `bytes` are reserved, and so does the sender. */
  async *chunks(request: IncomingMessage, bytes: number): AsyncGenerator<Buffer> {
    const clock = this.#environment.realClock;
    let received = 0;
    let cancelTimer: (() => void) | undefined;
    const watch = (): void => {
      const before = received;
      cancelTimer = clock.setTimer(STALL_MS, () => {
        if (received - before < limits.smallBytes && this.#room?.hasWaiters) request.destroy();
        else watch();
      });
    };
    try {
      for await (const chunk of request.iterator({ destroyOnReturn: false })) {
        received += chunk.length;
        if (received > limits.smallBytes && !this.hasRoom) await this.reserve(bytes).then(watch);
        yield chunk;
      }
    } finally {
      cancelTimer?.();
    }
  }
}
