import { expect, onTestFinished, test } from 'vitest';
import { soap } from '../../src/index.js';
import { open } from '../support/broker.js';
import { startJaxWs, startPhp } from './peers.js';

test.each([
  ['JAX-WS', () => startJaxWs('Echo')],
  ['PHP', () => startPhp('echo')],
])('%s echoes an object whose types span two schemas, field for field', async (_, start) => {
  const { url, stop } = await start();
  onTestFinished(stop);
  const broker = await open({ peer: soap({ wsdl: `${url}/echo?wsdl`, retry: false }) });

  const reply = await broker.call('peer', {
    note: null,
    item: [
      {
        digest: Buffer.from('ok'),
        label: Buffer.from('ok'),
        price: 2.5e-7,
        count: 5,
        sku: 'A1',
        '@unit': 'kg',
      },
      { count: 1, sku: 'Größe <5> & more' },
    ],
    buyer: { vat: 'DE1', name: 'Müller' },
    due: new Date('2026-03-04T05:06:07Z'),
    id: 2n ** 63n - 1n,
  });
  expect(reply.payload()).toEqual({
    id: '9223372036854775807',
    due: '2026-03-04',
    buyer: { name: 'Müller', vat: 'DE1' },
    item: [
      { '@unit': 'kg', sku: 'A1', count: '5', price: '0.00000025', label: 'b2s=', digest: '6F6B' },
      { sku: 'Größe <5> & more', count: '1' },
    ],
    note: null,
  });
});
