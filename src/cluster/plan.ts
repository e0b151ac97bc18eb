import { type DestinationLayout, type View, wantedCount } from './view.js';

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

  /** Its deliverers, from the one with the fewest of its partitions to the one with the most. */
  const ranked = ({ deliverers, partitions }: DestinationLayout) =>
    deliverers
      .map((id) => ({ id, own: partitions.filter((each) => owners.get(each.id) === id) }))
      .sort((a, b) => a.own.length - b.own.length || total(a.id) - total(b.id));

  const improve = (layout: DestinationLayout): boolean => {
    const deliverers = ranked(layout);
    const [least, most] = [deliverers[0], deliverers.at(-1)];
    const partition = most?.own.at(-1);
    if (!least || !most || !partition) return false;
    const lead = most.own.length - least.own.length;
    if (lead === 0 || (lead === 1 && total(most.id) - total(least.id) < 2)) return false;
    assign(partition.id, least.id);
    return true;
  };

  // One that is to get a new number of partitions first has to be given up by all.
  const layouts = [...view.destinations.values()].filter(
    (layout) => layout.deliverers.length > 0 && wantedCount(layout) === undefined,
  );
  for (const { partitions, deliverers } of layouts) {
    for (const { id, owner } of partitions)
      if (owner !== undefined && deliverers.includes(owner)) assign(id, owner);
  }
  for (const layout of layouts.toSorted((a, b) => a.deliverers.length - b.deliverers.length)) {
    for (const { id } of layout.partitions) if (!owners.has(id)) assign(id, ranked(layout)[0]?.id as string);
  }
  while (layouts.filter(improve).length > 0);
  return owners;
}
