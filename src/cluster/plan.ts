import { type Spread, type View, wantedCount } from './view.js';

/**
 * Who should own each partition, by its id. Every replica works out the same plan from the same view, so nobody has to
 * lead. It starts from the present owners, and moves a partition only where that makes the shares more even: first
 * within its destination, and then over all.
 */
export function plan(view: View): Map<number, string> {
  const owners = new Map<number, string>();
  const totals = new Map<string, number>();
  const assign = (partition: number, to: string): void => {
    const from = owners.get(partition);
    if (from !== undefined) totals.set(from, total(from) - 1);
    totals.set(to, total(to) + 1);
    owners.set(partition, to);
  };
  const total = (replica: string): number => totals.get(replica) ?? 0;

  /** Its takers, from the one with the fewest of its partitions to the one with the most. */
  const ranked = ({ takers, partitions }: Spread) =>
    takers
      .map((id) => ({ id, own: partitions.filter((each) => owners.get(each.id) === id) }))
      .sort((a, b) => a.own.length - b.own.length || total(a.id) - total(b.id));

  const improve = (spread: Spread): boolean => {
    const takers = ranked(spread);
    const [least, most] = [takers[0], takers.at(-1)];
    const partition = most?.own.at(-1);
    if (!least || !most || !partition) return false;
    const lead = most.own.length - least.own.length;
    if (lead === 0 || (lead === 1 && total(most.id) - total(least.id) < 2)) return false;
    assign(partition.id, least.id);
    return true;
  };

  // One that is to get a new number of partitions first has to be given up by all.
  const spreads = [...view.destinations.values()].filter(
    (spread) => spread.takers.length > 0 && wantedCount(spread) === undefined,
  );
  for (const { partitions, takers } of spreads) {
    for (const { id, owner } of partitions)
      if (owner !== undefined && takers.includes(owner)) assign(id, owner);
  }
  for (const spread of spreads.toSorted((a, b) => a.takers.length - b.takers.length)) {
    for (const { id } of spread.partitions) if (!owners.has(id)) assign(id, ranked(spread)[0]?.id as string);
  }
  while (spreads.filter(improve).length > 0);
  return owners;
}
