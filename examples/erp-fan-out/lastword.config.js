import { defineConfig, http, soap } from 'lastword';

export default defineConfig({
  path: 'data',
  // The ERP can publish to orders, and can neither read nor change anything else.
  listen: { senders: [{ name: 'erp', token: process.env.ERP_TOKEN, to: ['orders'] }] },
  destinations: {
    crm: soap({ url: process.env.CRM_URL, action: 'urn:example:sales:replicate', oneWay: true }),
    warehouse: http({ url: `${process.env.WAREHOUSE_URL}/orders/{entity}`, method: 'PUT' }),
  },
  topics: {
    orders: {
      // An order's messages hold its whole state, so at each subscriber a newer one replaces any that still wait.
      entity: 'SalesOrder/ID',
      version: 'ChangedAt',
      to: {
        crm: {},
        warehouse: {
          when: (message) => message.payload().SalesOrder.Status !== 'draft',
          map(message) {
            const { ID, Status, Item = [] } = message.payload().SalesOrder;
            // An element that occurs once is not an array.
            const items = [Item]
              .flat()
              .map(({ Product, Quantity }) => ({ sku: Product, quantity: Number(Quantity) }));
            return { id: ID, status: Status, items };
          },
        },
      },
    },
  },
});
