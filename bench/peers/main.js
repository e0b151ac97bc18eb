// Lastword beside the queues that a user would pick instead.
import { runContest } from './contest.js';

await runContest({
  rowsFile: './rows.js',
  ours: 'lastword',
  peers: ['bullmq', 'graphile-worker', 'pg-boss', 'plainjob'],
});
