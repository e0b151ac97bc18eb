/** A browser has six connections to a host, and the views and the probe need some. */
const LANES = 4;

/** Makes requests for each item, a few at a time, starting them in order. */
export async function inLanes<Item>(items: Item[], work: (item: Item) => Promise<void>): Promise<void> {
  const rest = items.values();
  const lane = async (): Promise<void> => {
    for (const item of rest) await work(item);
  };
  await Promise.all(Array.from({ length: LANES }, lane));
}
