import lastword = require('lastword');

export async function send(): Promise<lastword.Receipt> {
  const destinations = { crm: lastword.http({ url: 'https://crm.example' }) };
  const broker = await lastword.openBroker({ path: 'data', destinations });
  // @ts-expect-error: there is no such destination
  await broker.send('erp', {});
  return broker.send('crm', {});
}
