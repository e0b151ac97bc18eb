// WebSocket subscribers in a process of their own. Reports its CPU time once each has been sent the last transition.
import { once } from 'node:events';
import { WebSocket } from 'ws';

let finished;

process.on('message', async ({ url, token, count, lastSeq }) => {
  if (!url) return process.send(await finished);
  const sockets = Array.from(
    { length: count },
    () =>
      new WebSocket(`${url.replace('http', 'ws')}/stream?after=0`, {
        headers: { authorization: `Bearer ${token}` },
      }),
  );
  // They look for the end and parse nothing, so that they take as little as they can of the broker's cores.
  const end = Buffer.from(`{"seq":${lastSeq},`);
  const untilEnd = (socket) =>
    new Promise((resolve) =>
      socket.on('message', (frame) => frame.subarray(-400).includes(end) && resolve(socket.close())),
    );
  await Promise.all(sockets.map((socket) => once(socket, 'open')));
  const start = process.cpuUsage();
  finished = Promise.all(sockets.map(untilEnd)).then(() => process.cpuUsage(start));
  process.send('open');
});
process.on('disconnect', () => process.exit());
