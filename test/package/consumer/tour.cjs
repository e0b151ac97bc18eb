// Uses each entry point, and each dependency that is loaded only on demand. It is handed the modules, so that
// import.mjs and require.cjs can share it. What it prints must equal tour.json.
module.exports = async ({ lastword, client, inbox, machines, testing }, { createServer }) => {
  const { handler, http, retryAfter, soap } = lastword;
  const envelope = `<s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/">
    <s:Body><Reply><result>ok</result></Reply></s:Body></s:Envelope>`;
  const receiver = createServer((request, response) => {
    request.resume();
    response.writeHead(200, { 'content-type': 'text/xml' }).end(envelope);
  });
  await new Promise((resolve) => receiver.listen(0, '127.0.0.1', resolve));
  const url = `http://127.0.0.1:${receiver.address().port}`;

  const broker = await lastword.openBroker({
    path: `data/${process.pid}/broker`,
    destinations: { crm: http({ url }), erp: soap({ url, action: 'urn:submit' }) },
    schedules: { yearly: { cron: '0 0 1 1 *', destination: 'crm', body: {} } },
  });
  const server = await broker.listen({ port: 0 });
  const remote = client.connect(server);

  const receiving = await inbox.openInbox({ path: `data/${process.pid}/inbox` });
  let runs = 0;

  const testbed = await testing.openTestbed({
    destinations: { slow: handler(({ attempt }) => (attempt === 1 ? retryAfter(3_600_000) : 'ok')) },
  });
  const { id } = await testbed.broker.send('slow', {});
  await testbed.advance(3_600_000);
  const [first, second] = (await testbed.broker.get(id)).attempts;

  const statusOf = async (file) => {
    const response = await fetch(`${server.url}/${file}`);
    return (await response.text()) && response.status;
  };
  console.log(
    JSON.stringify({
      http: (await remote.settled((await remote.send('crm', {})).id)).state,
      soap: (await broker.call('erp', { Order: { id: 1 } })).payload().result,
      inbox: [await receiving.once('key', () => ++runs), await receiving.once('key', () => ++runs)],
      retriedAfterMs: second.startedAt - first.startedAt,
      stream: (await remote.transitions({ after: 0 }).next()).value.to,
      console: await Promise.all(['', 'main.js', 'style.css', 'icon.svg'].map(statusOf)),
      machines: 'superseded' in machines.messageMachine.states,
    }),
  );

  await Promise.all([remote, testbed, receiving, broker, receiver].map((each) => each.close()));
};
