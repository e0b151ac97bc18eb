// Lastword on PostgreSQL, beside the queues that run on the same server.
import { runContest } from './contest.js';

await runContest({
  rowsFile: './postgres-rows.js',
  ours: 'lastword-postgres',
  peers: ['graphile-named-queues', 'graphile-worker', 'pg-boss'],
});
