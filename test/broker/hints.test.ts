import { describe, expect, test } from 'vitest';
import { connect } from '../../src/client/index.js';
import { handler, reject } from '../../src/index.js';
import { open } from '../support/broker.js';
import { HOUR, openTimed, range, SECOND, sendAndSettle } from '../support/steps.js';

describe('cancel with a filter', () => {
  /** One message is faulted. Three wait, of which `b` and `c` came a second later than `a`. */
  async function backlog() {
    const { broker, clock, advance } = await openTimed({ crm: handler(() => reject('No')) });
    const delay = (entity) => broker.send('crm', 'x', { entity, delayMs: HOUR });
    await sendAndSettle(broker, 'crm');
    await delay('a');
    await advance(SECOND);
    await Promise.all(['b', 'c'].map(delay));
    return { broker, later: clock.now() };
  }

  test.each([
    ['a destination', () => ({ destination: 'crm' }), { count: 1, leftOut: 3 }],
    ['an entity', () => ({ destination: 'crm', entity: 'a' }), { count: 0, leftOut: 1 }],
    ['a time', (since) => ({ since }), { count: 0, leftOut: 2 }],
    ['a kind of fault', () => ({ kind: 'rejected' }), { count: 1 }],
    ['a state', () => ({ state: 'faulted' }), { count: 1 }],
  ])('by %s tells how many it left out for not being faulted', async (_, filterFor, tally) => {
    const { broker, later } = await backlog();
    expect(await broker.cancel(filterFor(later))).toEqual({ refused: 0, ...tally });
    expect((await broker.stats()).crm.pending).toBe(3);
  });

  test('tells a client too', async () => {
    const { url, token } = await (await backlog()).broker.listen({ port: 0 });
    expect(await connect({ url, token }).cancel({})).toEqual({ count: 1, refused: 0, leftOut: 3 });
  });
});

describe('an unknown destination', () => {
  const refusal = async (names, name) => {
    const broker = await open(Object.fromEntries(names.map((each) => [each, handler(() => {})])));
    return broker.send(name, 'x').catch(({ code, message }) => `${code}: ${message}`);
  };
  const shops = range(1, 12).map((each) => `shop-${each}`);

  test.each([
    [['crm', 'erp'], 'crn', 'Did you mean "crm"?'],
    [shops, 'shop-13', 'Did you mean "shop-1", "shop-3" or "shop-10"?'],
    [shops, 'warehouse', 'None of the 12 names is like it.'],
    [['crm', 'erp'], 'warehouse', 'There are: "crm", "erp".'],
  ])('among %j, %s is answered with: %s', async (names, name, hint) => {
    expect(await refusal(names, name)).toBe(
      `unknown_destination: No destination "${name}" is configured. ${hint}`,
    );
  });
});
