// What replicas on PostgreSQL gain and cost. ROWS=scaling,idle chooses what runs, and ROUNDS sets the rounds of
// "scaling". MESSAGES is the size of the large backlog, and SYNC_DELAY_MS=2 makes the server's syncs that much slower.
import { chosenRows } from '../harness.js';
import { backlog } from './backlog.js';
import { withServer } from './database.js';
import { idle } from './idle.js';
import { scaling } from './scaling.js';

const rows = { scaling, idle, backlog };
const chosen = chosenRows(rows);

await withServer(async (server) => {
  for (const row of chosen) await rows[row](server);
});
