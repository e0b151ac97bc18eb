const HOME = 'crm';
const NO_MAIL = { taken: [], forwarded: [], begun: [], answers: [] };
const BY_DESTINATION = {
  added: ({ record }) => record.destination,
  marks: ([{ destination }]) => destination,
  keys: ([{ destination }]) => destination,
  troubles: ([{ destination }]) => destination,
  destinations: ({ name }) => name,
};

/**
 * A shared store in the shape of a folder's, which has all destinations in one partition. One replica claims a partition
 * for each. What belongs to no destination goes with the commit of `crm`. With `isVisited`, another replica answers queries.
 */
export async function openWhole(database, { isVisited }) {
  const owner = await database.join('');
  const reader = isVisited ? await database.join('') : owner;
  const partitions = new Map();
  const layout = async () => (await owner.poll({ revision: -1, busy: [], held: [], heard: [] })).layout;
  let published = Promise.resolve();

  async function claim(names) {
    await owner.register(names.map((name) => ({ name, count: 1, isConfigured: true })));
    for (const each of await owner.claim((await layout()).partitions.map(({ id }) => id)))
      partitions.set(each.destination, owner.open(each));
  }
  const all = (read) => Promise.all([...partitions.values()].map(read));
  async function* pagesOf(scan, compare = () => 0) {
    const items = [];
    for (const partition of partitions.values())
      for await (const page of partition[scan]()) items.push(...page);
    yield items.sort(compare);
  }
  function shareOf(changes, name) {
    const lists = Object.entries(changes).filter(([, value]) => Array.isArray(value));
    const own = lists.map(([kind, items]) => [
      kind,
      items.filter((item) => (BY_DESTINATION[kind]?.(item) ?? HOME) === name),
    ]);
    return { ...NO_MAIL, changes: { ...changes, ...Object.fromEntries(own) } };
  }
  async function loadScoped(kind, wanted) {
    const loads = wanted.map((each) => partitions.get(each.destination)?.load({ [kind]: [each] }));
    return (await Promise.all(loads)).map((loaded) => loaded?.[kind][0]);
  }

  for (const { id } of (await layout()).replicas)
    if (id !== owner.replica && id !== reader.replica) await owner.remove(id);
  await claim([HOME]);
  const home = partitions.get(HOME);
  return {
    ...Object.fromEntries(
      ['record', 'message', 'list', 'members', 'transitionsAfter', 'expiredChunks'].map((name) => [
        name,
        (given) => reader[name](given),
      ]),
    ),
    head: async () => ({
      ...(await home.head()),
      destinations: (await all((each) => each.head())).flatMap(({ destinations }) => destinations),
    }),
    backlog: () => pagesOf('backlog', (a, b) => a.arrival - b.arrival),
    troubles: () => pagesOf('troubles'),
    async load({ ids = [], marks = [], keys = [], troubles = [], ...rest }) {
      const byId = ids.length > 0 ? await all((each) => each.load({ ids })) : [];
      return {
        ...(await home.load(rest)),
        ids: ids.map((_, index) => byId.find((each) => each.ids[index])?.ids[index]),
        marks: await loadScoped('marks', marks),
        keys: await loadScoped('keys', keys),
        troubles: await loadScoped('troubles', troubles),
      };
    },
    async commit(changes) {
      const names = Object.entries(BY_DESTINATION).flatMap(([kind, nameOf]) => changes[kind].map(nameOf));
      const others = [...new Set(names)].filter((name) => name !== HOME);
      const own = others.length > 0 ? structuredClone(changes) : changes;
      if (others.length > 0) {
        await claim(others);
        await Promise.all(others.map((name) => partitions.get(name).commit(shareOf(own, name))));
      }
      const { trimmed } = own.counters;
      await home.commit(shareOf(own, HOME));
      await owner.trim(trimmed);
    },
    publish(statuses) {
      for (const status of statuses) {
        const { name } = status.record;
        published = published
          .then(() => claim([name]))
          .then(() => partitions.get(name).commit({ ...NO_MAIL, status }));
      }
    },
    statuses: async () =>
      (await published.then(() => reader.overview())).partitions.flatMap(({ status }) => status ?? []),
    isIdle: () => published.then(() => reader.isIdle()),
    isReclaimDue: () => false,
    reclaim() {},
    verifyMore: () => false,
    close: () => Promise.all([owner.close(), reader.close()]),
  };
}
