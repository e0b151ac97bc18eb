import { mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { connect } from '../../src/client/index.js';
import { folderOf, start } from '../cli/command.js';
import { TOKEN } from '../server/serve.js';
import { receiver } from '../support/receiver.js';
import { bodyOf, textsOf } from './service.js';

const root = fileURLToPath(new URL('../..', import.meta.url));
const token = 'the-secret-of-the-erp';
const fileOf = (example, name) => readFileSync(join(root, 'examples', example, name), 'utf8');

/** Runs `lastword serve` on an example's config file, and gives the address that it prints for the ERP. */
async function served(example, env) {
  // A copy, since the store is made beside the config file.
  const cwd = folderOf({
    'package.json': '{"type":"module"}',
    'lastword.config.js': fileOf(example, 'lastword.config.js'),
  });
  mkdirSync(join(cwd, 'node_modules'));
  symlinkSync(root, join(cwd, 'node_modules/lastword'), 'junction');
  const server = start(['serve', '--port', '0'], {
    cwd,
    env: { ...env, ERP_TOKEN: token, LASTWORD_TOKEN: TOKEN },
  });
  const [, address, url] = await server.printed(/can post to ((http:\/\/127\.0\.0\.1:\d+)\S+)\s/);
  const headers = {
    authorization: `Basic ${btoa(`erp:${token}`)}`,
    'content-type': 'text/xml',
    soapaction: '""',
  };
  async function post(body) {
    const response = await fetch(address, { method: 'POST', headers, body });
    expect(response.status).toBe(202);
    return response;
  }
  return { url, post, order: fileOf(example, 'sales-order.xml') };
}

test('the ERP example delivers each newer state of an order once, with nothing but its config file', async () => {
  const crm = await receiver();
  const { url, order, ...erp } = await served('erp-to-crm', { CRM_URL: crm.url });

  async function post(body) {
    const { headers } = await erp.post(body);
    return (await connect({ url, token }).settled(headers.get('location').split('/').at(-1))).state;
  }
  const restamped = (stamp) => order.replace(/\d{17}/, stamp).replace(/urn:uuid:[\w-]+/, `urn:erp:${stamp}`);

  expect([await post(order), await post(order)]).toEqual(['delivered', 'delivered']);
  expect(await post(restamped('20260403090000122'))).toBe('superseded');
  expect(await post(restamped('20260403090001'))).toBe('delivered');
  expect(crm.requests.flatMap((each) => textsOf(each, 'SenderSequenceNumberValue'))).toEqual([
    '20260403090000123',
    '20260403090001',
  ]);
  expect(bodyOf(crm.requests[0])).toBe(bodyOf({ body: order }));
});

test('the fan-out example gives orders to the CRM over SOAP and to the warehouse as JSON, each in its own time', async () => {
  const [crm, warehouse] = [await receiver(), await receiver()];
  const { url, order, post } = await served('erp-fan-out', {
    CRM_URL: crm.url,
    WAREHOUSE_URL: warehouse.url,
  });
  const operator = connect({ url, token: TOKEN });
  const changed = (from, to) => order.replace(from, to).replace(/urn:uuid:[\w-]+/, `urn:erp:${to}`);

  await operator.destination('warehouse').pause();
  await post(order);
  expect(bodyOf(await crm.request())).toBe(bodyOf({ body: order }));
  await post(order);
  await post(changed('09:00:00', '08:00:00'));
  await post(changed('released', 'draft').replace('0000004711', '0000004712'));
  await operator.destination('warehouse').resume();
  await operator.idle();

  expect(crm.requests.flatMap((each) => textsOf(each, 'ID'))).toEqual(['0000004711', '0000004712']);
  expect(warehouse.requests).toMatchObject([
    { method: 'PUT', url: '/orders/0000004711', headers: { 'content-type': 'application/json' } },
  ]);
  expect(JSON.parse(warehouse.requests[0].body)).toEqual({
    id: '0000004711',
    status: 'released',
    items: [
      { sku: '0815', quantity: 12 },
      { sku: '4712', quantity: 3 },
    ],
  });
});
