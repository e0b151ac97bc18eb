// The HTTP receiver, and the means by which a trial in a child process asks what has arrived there.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { ask } from '../harness.js';
import { Arrivals } from './arrivals.js';

export async function startReceiver() {
  let arrivals;
  // Without a timeout, no request can fail on a connection that was closed for being idle.
  const server = createServer({ keepAliveTimeout: 0 }, (request, response) => {
    const chunks = [];
    request.on('data', (chunk) => chunks.push(chunk));
    request.on('end', () => {
      const body = JSON.parse(Buffer.concat(chunks));
      if (Array.isArray(body)) for (const each of body) arrivals.take(each);
      else arrivals.take(body);
      response.end('ok');
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    serve(child) {
      arrivals = new Arrivals();
      child.on('message', ({ total, newestRevision }) => {
        if (newestRevision) child.send(arrivals.report(newestRevision));
        if (!total) return;
        arrivals.expect(total).arrived.then((at) => child.send(at));
        child.send('expecting');
      });
      return arrivals;
    },
    stop: () => server.close(),
  };
}

/** The methods of `Arrivals`, as the child sees them. */
export const remoteArrivals = {
  async expect(total) {
    await ask(process, { total });
    return { arrived: once(process, 'message').then(([at]) => at) };
  },
  report: (newestRevision) => ask(process, { newestRevision }),
};
