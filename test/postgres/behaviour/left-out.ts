/** Tests by their file, each by the start of its name. */
type Tests = Record<string, string[]>;

/** What no replica does as a folder does, by the reason. */
const ON_REPLICAS: Record<string, Tests> = {
  'It is about the files of a folder, or about what exactly one commit holds.': {
    'broker/retention': ['nothing of a removed message stays in the store'],
    'engine/may-leave': ['an entity that is updated in every commit'],
    'engine/rounds': ['a round publishes the statuses'],
  },
  'It holds back turns of the event loop, which a replica also needs to poll and to pass calls on.': {
    'engine/may-leave': [
      'takes effect although nothing more is sent',
      'starts its request before',
      'starts no request for a message that is cancelled meanwhile',
      'holds up no close',
    ],
  },
  'It runs another process, which opens no replica.': {
    'broker/types': ['a wrong destination name'],
    'schedules/example': ['the scheduled-job example'],
    'server/listen': ['after close the process exits by itself'],
  },
  'It steps through 4,000 minutes with several queries in each, which takes too long.': {
    'server/alerts': ['an order that fails for three days'],
  },
  'A command takes effect when its owner has polled, which is later than the moment of the call.': {
    'broker/bulk': ['a message that faults during a bulk redrive', 'a purge leaves what settles'],
    'broker/listeners': ['a listener can cancel a message before its request leaves'],
    'engine/may-leave': ['a message that is cancelled by a filter'],
  },
  'A partition delivers as soon as it has recovered, which may be before the first call reaches it.': {
    'engine/may-leave': ['makes a newer version wait', 'supersedes an older version', 'still counts after'],
  },
  'A query sees all earlier calls, and may see later ones too.': {
    'broker/large-bodies': ['stats and cancel'],
  },
  'Each destination has an order of its own, and there is none between them.': {
    'broker/large-bodies': ['a send to another destination waits neither'],
  },
  'Only the database knows where the stream ends, so the first read is refused, and not the call.': {
    'broker/stream': ['a cursor from beyond the end is refused'],
  },
  'Another replica may have the destination, so the warning comes after 30 s without one.': {
    'broker/warnings': ['a backlog for a destination that is no longer configured'],
  },
  'After one failure a replica joins again at once, and calls wait where a folder refuses them.': {
    'engine/loading': ['a load that fails'],
    'schedules/clock': ['a clock that is set back while the store is being reopened'],
  },
};

/** What only the replica that owns a partition does as a folder does, by the reason. */
const AT_A_VISITOR: Record<string, Tests> = {
  'A call that is refused as `store_failed` may have been posted, and the next owner carries it out.': {
    'callbacks/endpoint': ['a callback whose outcome does not reach the disk'],
    'engine/stray-handler': ['a handler that ignores its abort'],
  },
  "It is about the owner's rounds and commits, and a visitor hears of those only when it polls.": {
    'engine/rounds': ['a large destination cannot keep', 'under load a handler finds its own message'],
    'engine/superseding': ['a crash after'],
  },
  "A bug stops the owner's engine, and the visitor's call waits for the next.": {
    'engine/bug': ['a bug in a caller', 'so is a refusal that escapes'],
  },
  'The owner learns of `pause` and `configure` when it polls, which is later than the moment of the call.': {
    'engine/may-leave': ['after pause no request starts', 'the concurrency is kept'],
  },
  'A visitor has no attempts to wait for, so it closes without a grace period.': {
    'callbacks/endpoint': ["a callback counts during close's grace"],
  },
  'An owner compares `callbackUrl` with its own servers only.': {
    'callbacks/reminder': ['a callbackUrl with another port', 'a callbackUrl with no prefix'],
  },
  "Latencies and the machines' moves are counted in the process where they happen.": {
    'server/machines-frame': ['each frame counts the moves'],
    'server/monitoring': ['/metrics has counts by state', 'two brokers in one process', '/metrics outlasts'],
  },
};

/** Why the test does not run in this role, if it does not. */
export function leftOut({ name, file }, role: 'owner' | 'visitor'): string | undefined {
  const key = file.name.replace(/^test\/|\.test\.ts$/g, '');
  const reasons = Object.entries({ ...ON_REPLICAS, ...(role === 'visitor' && AT_A_VISITOR) });
  return reasons.find(([, tests]) => tests[key]?.some((start) => name.startsWith(start)))?.[0];
}
