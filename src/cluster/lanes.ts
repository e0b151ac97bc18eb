import type { Operation } from '../engine/operation.js';
import { BOUNCED, type Call } from './call.js';
import { Lane, type Route } from './lane.js';

export interface Routes {
  /** Absent while the store cannot be reached. */
  route(destination: string): Route | undefined;
  /** Why calls are refused, if they are. */
  refusal(): Error | undefined;
  /** How many partitions it had when last seen. */
  count(destination: string): number;
}

/** Brings each call of one replica to the owners of its partitions. */
export class Lanes {
  readonly routes: Routes;
  readonly #lanes = new Map<string, Lane>();

  constructor(routes: Routes) {
    this.routes = routes;
  }

  get all(): Lane[] {
    return [...this.#lanes.values()];
  }

  of(destination: string): Lane {
    const lane =
      this.#lanes.get(destination) ?? new Lane(() => this.routes.refusal() ?? this.routes.route(destination));
    this.#lanes.set(destination, lane);
    return lane;
  }

  /** Runs an operation in the partition that has this bucket. */
  askOne<Args, Result>(
    destination: string,
    bucket: number,
    operation: Operation<Args, Result>,
    args: Args,
  ): Promise<Result> {
    return this.of(destination).run({
      dispatch: (route) => dispatch(route, bucket % route.partitions.length, { operation, args }),
    }) as Promise<Result>;
  }

  /** Runs an operation in each of a destination's partitions. `argsFor` can leave one out by returning nothing. */
  async askEach<Args, Result>(
    destination: string,
    operation: Operation<Args, Result>,
    argsFor: (index: number, count: number) => Args | undefined,
  ): Promise<Result[]> {
    /** What partitions have done that were replaced before all had answered. */
    const ofReplaced: Result[] = [];
    let count = 0;
    /** By the partitions' index. */
    let results: Result[] = [];
    // It is one call, so that it keeps its turn when the partitions are replaced and it has to start again.
    await this.of(destination).run({
      async dispatch(route) {
        if (route.partitions.length !== count) {
          if (!operation.isRepeatable) ofReplaced.push(...Object.values(results));
          [count, results] = [route.partitions.length, []];
        }
        const asks = route.partitions.map(async (_partition, index) => {
          const args = index in results ? undefined : argsFor(index, count);
          if (args === undefined) return undefined;
          const result = await dispatch(route, index, { operation, args });
          if (result !== BOUNCED) results[index] = result as Result;
          return result;
        });
        await Promise.allSettled(asks);
        return (await Promise.all(asks)).find((result) => result === BOUNCED);
      },
    });
    return [...ofReplaced, ...Object.values(results)];
  }
}

/** Makes a call of one partition's owner, be that in this process or in another. */
export function dispatch({ partitions, courier }: Route, index: number, call: Call): Promise<unknown> {
  const { id, owner } = partitions[index] as Route['partitions'][number];
  return owner ? owner.call(call) : courier.call(id, call);
}
