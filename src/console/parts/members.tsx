import type { Health } from '../../client/index.js';
import { keyPart } from '../../model/member.js';
import { useLoad } from '../hooks.js';
import type { Route } from '../route.js';
import { Await, Empty, Panel, Table } from './basics.js';
import { ChoiceFilter, TextFilter } from './filters.js';
import { DestinationCell, HEALTH_COLUMNS, HealthCells } from './health.js';
import { PAGE_SIZE, Pager } from './pager.js';

const HEALTHS = { '': 'all', failing: 'failing', held: 'held', paused: 'paused', stuck: 'stuck' };

/** One page of a group's members. The broker searches, so the page costs the same however many there are. */
export function Members({ group, route }: { group: string; route: Route }) {
  const { prefix, health, cursor } = route.params;
  const condition = health === 'stuck' ? { stuck: true } : { health: health as Health | undefined };
  const filter = { prefix, ...condition, cursor, limit: PAGE_SIZE };
  const loaded = useLoad((client) => client.members(group, filter), JSON.stringify([group, filter]));
  const filters = (
    <div class="filters">
      <TextFilter route={route} param="prefix" label="Key begins with" />
      <ChoiceFilter route={route} param="health" choices={HEALTHS} />
    </div>
  );
  return (
    <Panel title="Members" aside={filters}>
      <div class="members">
        <Await loaded={loaded}>
          {(page) => (
            <>
              {page.items.length === 0 ? (
                <Empty title="No members match">
                  A member is listed while it has messages in the store, or is paused.
                </Empty>
              ) : (
                <Table head={['Member', ...HEALTH_COLUMNS]}>
                  {page.items.map((member) => (
                    <tr key={member.name}>
                      <DestinationCell name={member.name} label={keyPart(member.name)} />
                      <HealthCells stats={member} />
                    </tr>
                  ))}
                </Table>
              )}
              <Pager {...route} page={page} />
            </>
          )}
        </Await>
      </div>
    </Panel>
  );
}
