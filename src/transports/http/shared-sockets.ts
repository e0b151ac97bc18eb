/** The sockets of a group's members. */
export class SharedSockets {
  /** How many idle sockets are kept, over all origins. */
  readonly maxIdle: number;

  constructor(maxIdle: number) {
    this.maxIdle = maxIdle;
  }

  async close(): Promise<void> {}
}
