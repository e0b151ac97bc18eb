import { defineConfig, soap } from 'lastword';

export default defineConfig({
  path: 'data',
  // The ERP can send to crm, and can neither read nor change anything else.
  listen: { senders: [{ name: 'erp', token: process.env.ERP_TOKEN, to: ['crm'] }] },
  destinations: {
    crm: soap({
      url: process.env.CRM_URL,
      action: 'urn:example:sales:replicate',
      // An order's messages hold its whole state, so a newer one replaces any that still wait.
      entity: 'SalesOrder/ID',
      version: 'SenderSequenceNumberValue',
      versionFormat: 'timestamp',
      oneWay: true,
    }),
  },
});
