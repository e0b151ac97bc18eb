import { limits } from '../../model/limits.js';

/** The memory for large requests and their replies, which all of a broker's destinations share. */
export class Outflow {
  /** In the order in which they began to wait. */
  readonly waiting = new Set<OutflowShare>();
  /** By the name of a destination or a group, over all of its partitions. */
  readonly #held = new Map<string, number>();
  #free: number = limits.sendingBytes;

  /** What is free, less what the name holds. So one that hangs stops at about half of what it has found. */
  roomFor(name: string): number {
    return this.#free - (this.#held.get(name) ?? 0);
  }

  /** Room that comes free is offered to those that wait, before its last holder can take it again. */
  count(name: string, bytes: number): void {
    this.#free -= bytes;
    this.#held.set(name, (this.#held.get(name) ?? 0) + bytes);
    if (bytes < 0) for (const share of this.waiting) share.offerRoom();
  }
}

/** A destination or a member, as its share sees it. */
interface Holder {
  readonly name: string;
  /** For a member, its group's. */
  readonly ownName: string;
}

/** What one destination's actor holds of the outflow. Small amounts are not counted, and never wait. */
export class OutflowShare {
  readonly #holder: Holder;
  readonly #wake: () => void;
  #outflow: Outflow;
  /** This includes `#reserved`. */
  #held = 0;
  /** Set aside for its next request. */
  #reserved = 0;
  /** What it waits for. */
  #wanted = 0;

  /** `wake` is called when the room that it has waited for is reserved. */
  constructor(outflow: Outflow, holder: Holder, wake: () => void) {
    this.#outflow = outflow;
    this.#holder = holder;
    this.#wake = wake;
  }

  get isWaiting(): boolean {
    return this.#wanted > 0;
  }

  fits(bytes: number): boolean {
    if (isSmall(bytes)) return true;
    const { name, ownName } = this.#holder;
    // A member leaves room for the rest of its group in the same way.
    return bytes < this.#outflow.roomFor(ownName) - (name === ownName ? 0 : this.#held);
  }

  /** Sets room aside for the next request, or else joins the line and returns false. */
  reserve(bytes: number): boolean {
    if (isSmall(bytes) || bytes <= this.#reserved) return true;
    this.#setReserved(0);
    this.#wanted = bytes;
    if (this.#tryToReserve()) return true;
    this.#outflow.waiting.add(this);
    return false;
  }

  offerRoom(): void {
    if (this.#tryToReserve()) this.#wake();
  }

  /** Leaves the line, and passes on what it has reserved. */
  decline(): void {
    if (this.isWaiting) this.#leaveLine();
    this.#setReserved(0);
  }

  /** It never refuses, since the bytes may be in memory already. */
  take(bytes: number): void {
    if (!isSmall(bytes)) this.#count(bytes);
  }

  give(bytes: number): void {
    if (!isSmall(bytes)) this.#count(-bytes);
  }

  /** Gives everything back. What it counts from now on concerns nobody. */
  detach(): void {
    this.decline();
    this.#count(-this.#held);
    this.#outflow = new Outflow();
  }

  #tryToReserve(): boolean {
    const bytes = this.#wanted;
    if (!this.fits(bytes)) return false;
    this.#leaveLine();
    this.#setReserved(bytes);
    return true;
  }

  #leaveLine(): void {
    this.#wanted = 0;
    this.#outflow.waiting.delete(this);
  }

  #setReserved(bytes: number): void {
    const change = bytes - this.#reserved;
    this.#reserved = bytes;
    this.#count(change);
  }

  #count(bytes: number): void {
    if (bytes === 0) return;
    this.#held += bytes;
    this.#outflow.count(this.#holder.ownName, bytes);
  }
}

const isSmall = (bytes: number): boolean => bytes <= limits.smallBytes;
