/** A history as lines in the order of events. Ids and keys are random, so each is shown by a number instead. */
export function traceOf(history, moreLines = []) {
  const { settings, played, stream, arrivals, commits, requests, effects, callbacks, starts, faults } =
    history;
  const name = (id) => `#${arrivals.get(id)?.arrival}`;
  const keys = [...new Set(requests.map(({ key }) => key))];
  const attempt = (request) => `${name(request.id)} attempt ${request.attempt}`;
  const batchKeys = [...new Set(requests.map(({ batch }) => batch?.key))];
  const inBatch = ({ batch }) => (batch ? `, in a batch with key ${batchKeys.indexOf(batch.key)}` : '');
  const start = history.startedAt ?? played[0]?.at;
  const lines = [
    ...moreLines,
    [0, `settings ${JSON.stringify(settings)}`],
    ...starts.map((tick) => [tick, 'the process starts']),
    ...played.map(({ tick, type, at, ...rest }) => [
      tick,
      `${at - start} ms: ${type} ${JSON.stringify(rest)}`,
    ]),
    ...faults.map(({ tick, kind, lands }) => [
      tick,
      `  disk: ${kind}, the commit ${lands ? 'landed' : 'is lost'}`,
    ]),
    ...stream.map(({ landed, seq, id, from, event, to, at }) => [
      landed,
      `  disk: ${seq}. ${name(id)} ${from ?? 'new'} → ${to} on ${event}, at ${at - start} ms`,
    ]),
    ...commits
      .filter(({ listed }, index) => String(listed) !== String(commits[index - 1]?.listed ?? []))
      .map(({ landed, listed }) => [landed, `  disk: ${listed.map(name).join(', ') || 'nothing'} may leave`]),
    ...[...arrivals.values()]
      .filter(({ destination }) => destination === 'pager')
      .map(({ landed, id, body }) => [
        landed,
        `  alert: ${name(id)} says ${body.type} of ${body.destination} ${body.entity ?? (body.id ? name(body.id) : 'as a whole')}`,
      ]),
    ...requests.flatMap((request) => [
      [
        request.began,
        `  receiver: gets ${attempt(request)} with key ${keys.indexOf(request.key)}${inBatch(request)}`,
      ],
      [
        request.ended,
        `  receiver: ${attempt(request)} ends as ${request.outcome}${request.trouble ? ` (${request.trouble})` : ''}`,
      ],
    ]),
    ...effects.map((effect) => [effect.tick, `  receiver: applies ${attempt(effect)}`]),
    ...callbacks.map(({ tick, id, fault }) => [
      tick,
      `  receiver: ${fault ? 'fails' : 'completes'} ${name(id)}`,
    ]),
  ];
  return lines
    .filter(([tick]) => tick !== undefined)
    .sort(([a], [b]) => a - b)
    .map(([tick, line]) => `${String(tick).padStart(5)} ${line}`);
}
