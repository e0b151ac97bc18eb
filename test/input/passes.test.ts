import { expect, onTestFinished, test, vi } from 'vitest';
import { handler, soap } from '../../src/index.js';
import { scanJsonInSteps } from '../../src/input/scan-json.js';
import { Scanner } from '../../src/xml/scanner.js';
import { serve } from '../server/serve.js';
import { envelope, submit, WSSE } from '../soap/service.js';

vi.mock('../../src/input/scan-json.js', { spy: true });

const SECURITY = `<Security xmlns="${WSSE}"/>`;

async function paused(erp) {
  const served = await serve({ erp });
  await served.broker.destination('erp').pause();
  return served;
}

test("a SOAP sender's envelope is read once as far as its payload, and once whole", async () => {
  const { post } = await paused(soap({ url: 'http://127.0.0.1/', entity: 'id' }));
  const run = vi.spyOn(Scanner.prototype, 'run');
  onTestFinished(() => void vi.restoreAllMocks());
  const headers = { 'content-type': 'text/xml' };
  expect((await post('/destinations/erp/messages', envelope(submit(), SECURITY), headers)).status).toBe(202);
  expect(run).toHaveBeenCalledTimes(2);
});

test('an envelope is checked whatever its destination, since credentials could follow its Body', async () => {
  const { post } = await paused(handler(() => {}));
  const body = envelope(submit()).replace('</e:Body>', `$&<e:Header>${SECURITY}</e:Header>`);
  const { json } = await post('/destinations/erp/messages', body, { 'content-type': 'text/xml' });
  expect(json.detail).toMatch(/Header comes after its Body/);
});

test('a batch is read once', async () => {
  const { post } = await paused(handler(() => {}));
  const message = { destination: 'erp', body: { id: 1 } };
  vi.mocked(scanJsonInSteps).mockClear();
  expect((await post('/messages', JSON.stringify([message, message]))).status).toBe(202);
  expect(scanJsonInSteps).toHaveBeenCalledOnce();
});
