import type { Partition, SharedCommit } from '../shared.js';
import { takeUpTo } from '../take.js';
import { joinElements } from './arrays.js';
import type { Connections } from './connections.js';
import { type EncodedCommit, encodeCommit } from './encode-commit.js';

/** Further commits join a statement only until it has this much. */
const MAX_BYTES = 64 * 1024 * 1024;

interface Waiting {
  encoded: EncodedCommit;
  transitions: number;
  resolve(lastSeq: number): void;
  reject(error: unknown): void;
}

const sizeOf = ({ encoded }: Waiting): number =>
  encoded.reduce((sum, elements) => sum + (elements?.bytes.length ?? 0), 0);

/** Writes the commits of one replica's partitions, one statement at a time, with all that wait in each. */
export class Committer {
  readonly #connections: Pick<Connections, 'schema' | 'query'>;
  readonly #replica: string;
  readonly #seeArrival: (highest: number) => void;
  readonly #waiting: Waiting[] = [];
  #isRunning = false;

  constructor(
    connections: Pick<Connections, 'schema' | 'query'>,
    replica: string,
    seeArrival: (highest: number) => void,
  ) {
    this.#connections = connections;
    this.#replica = replica;
    this.#seeArrival = seeArrival;
  }

  commit(partition: Partition, commit: SharedCommit): Promise<number> {
    return new Promise((resolve, reject) => {
      const transitions = commit.changes?.transitions.length ?? 0;
      this.#waiting.push({ encoded: encodeCommit(partition, commit), transitions, resolve, reject });
      if (!this.#isRunning) void this.#run();
    });
  }

  async #run(): Promise<void> {
    this.#isRunning = true;
    while (this.#waiting.length > 0) {
      const batch = takeUpTo(this.#waiting, MAX_BYTES, sizeOf);
      await this.#write(batch).catch((error) => {
        for (const { reject } of batch) reject(error);
      });
    }
    this.#isRunning = false;
  }

  async #write(batch: Waiting[]): Promise<void> {
    const values: unknown[] = [this.#replica];
    const list = (batch[0] as Waiting).encoded.map((_, column) => {
      const parts = batch.flatMap(({ encoded }) => encoded[column] ?? []);
      return parts.length > 0 ? `$${values.push(joinElements(parts))}` : 'null';
    });
    const [row] = await this.#connections.query<{ latest_seq: number; highest: number }>(
      `select * from ${this.#connections.schema}.commit_changes($1, ${list.join(', ')})`,
      values,
    );
    const { latest_seq: latestSeq, highest } = row as NonNullable<typeof row>;
    this.#seeArrival(highest);
    let seq = batch.reduce((first, { transitions }) => first - transitions, latestSeq);
    for (const { transitions, resolve } of batch) {
      seq += transitions;
      resolve(seq);
    }
  }
}
