import type { Alert } from '../../client/index.js';
import { entityLink, link, messageLink } from '../route.js';
import { Panel, Table, When } from './basics.js';
import { DestinationCell, FailureNote } from './health.js';

/** The alerts that stand. `total` counts those that were left out too. */
export function Stuck({ alerts, total }: { alerts: Alert[]; total: number }) {
  if (alerts.length === 0) return null;
  return (
    <Panel
      title="Stuck"
      aside={
        total > alerts.length && (
          <span class="muted">
            {alerts.length} of {total}
          </span>
        )
      }
    >
      <Table head={['What', 'Destination', 'Since', 'Last failure']}>
        {alerts.map((alert) => (
          <tr key={subjectOf(alert).href}>
            <td class="clip" title={alert.entity}>
              <a href={subjectOf(alert).href}>{subjectOf(alert).text}</a>
            </td>
            <DestinationCell name={alert.destination} />
            <td data-label="since">
              <When at={alert.since} />
            </td>
            <td class="clip excerpt muted">
              {alert.lastFailure && <FailureNote failure={alert.lastFailure} />}
            </td>
          </tr>
        ))}
      </Table>
    </Panel>
  );
}

function subjectOf({ destination, entity, id }: Alert): { text: string; href: string } {
  if (entity !== undefined) return { text: entity, href: entityLink(destination, entity) };
  if (id !== undefined) return { text: id, href: messageLink(id) };
  return {
    text: 'All that waits',
    href: link('messages', { destination, state: 'pending,retrying', order: 'oldest' }),
  };
}
