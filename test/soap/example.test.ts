import { mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { connect } from '../../src/client/index.js';
import { folderOf, start } from '../cli/command.js';
import { receiver } from '../support/receiver.js';
import { bodyOf, textsOf } from './service.js';

const root = fileURLToPath(new URL('../..', import.meta.url));
const example = (name) => readFileSync(join(root, 'examples/erp-to-crm', name), 'utf8');

test('the ERP example delivers each newer state of an order once, with nothing but its config file', async () => {
  // A copy, since the store is made beside the config file.
  const cwd = folderOf({
    'package.json': '{"type":"module"}',
    'lastword.config.js': example('lastword.config.js'),
  });
  mkdirSync(join(cwd, 'node_modules'));
  symlinkSync(root, join(cwd, 'node_modules/lastword'), 'junction');
  const [crm, token, order] = [await receiver(), 'the-secret-of-the-erp', example('sales-order.xml')];
  const server = start(['serve', '--port', '0'], { cwd, env: { CRM_URL: crm.url, ERP_TOKEN: token } });
  const [, url] = await server.printed(/(http:\/\/127\.0\.0\.1:\d+)\D/);

  async function post(body) {
    const { status, headers } = await fetch(`${url}/destinations/crm/messages`, {
      method: 'POST',
      headers: {
        authorization: `Basic ${btoa(`erp:${token}`)}`,
        'content-type': 'text/xml',
        soapaction: '""',
      },
      body,
    });
    expect(status).toBe(202);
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
