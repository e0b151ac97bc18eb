import { useRef } from 'preact/hooks';
import type { Activity, DestinationStats } from '../../client/index.js';
import { number, plural } from '../../model/words.js';
import { assess, type Condition, worstFirst } from '../condition.js';
import { useNow } from '../hooks.js';
import type { Route } from '../route.js';
import { Empty } from './basics.js';
import { DestinationCard } from './destination-card.js';
import { ChoiceFilter, TextFilter } from './filters.js';
import { Verdict } from './verdict.js';

const NAMED_IN_SUMMARY = 3;

interface Entry extends Condition {
  name: string;
}

interface Props extends Pick<Route, 'params'> {
  stats: Record<string, DestinationStats>;
  activity: Activity;
}

/** A summary, and under it the cards of the destinations that pass the filter, the troubled ones first. */
export function DestinationCards({ stats, activity, params }: Props) {
  const { q = '', show } = params;
  const route = { view: '', params };
  const all = Object.entries(stats)
    .map(([name, each]) => ({ name, ...assess(each) }))
    .sort(worstFirst);
  const troubled = all.filter(({ severity }) => severity !== 'healthy');
  const wanted = (show === 'troubled' ? troubled : all)
    .map(({ name }) => name)
    .filter((name) => name.toLowerCase().includes(q.trim().toLowerCase()));
  const grid = useRef<HTMLDivElement>(null);
  const names = useSteadyOrder(wanted, grid.current, JSON.stringify(params));

  if (all.length === 0) return <Empty title="No destinations are configured" />;
  return (
    <>
      <Verdict severity={troubled[0]?.severity ?? 'healthy'}>{summarise(troubled, all.length)}</Verdict>
      <div class="filters">
        <TextFilter route={route} param="q" label="Filter by name" />
        <ChoiceFilter route={route} param="show" choices={{ '': 'all', troubled: 'troubled' }} />
      </div>
      <div class="cards" ref={grid}>
        {names.map(
          (name) =>
            stats[name] && <DestinationCard key={name} name={name} stats={stats[name]} activity={activity} />,
        )}
      </div>
      {names.length === 0 && <Empty title="No destinations match" />}
    </>
  );
}

function summarise(troubled: Entry[], total: number): string {
  if (troubled.length === 0)
    return total === 1 ? 'The destination is healthy.' : `All ${number(total)} destinations are healthy.`;
  const named = troubled.slice(0, NAMED_IN_SUMMARY).map(({ name, label }) => `${name} (${label})`);
  const rest = troubled.length > named.length ? ` and ${number(troubled.length - named.length)} more` : '';
  const verb = troubled.length === 1 ? 'needs' : 'need';
  return `${number(troubled.length)} of ${plural(total, 'destination')} ${verb} attention: ${named.join(', ')}${rest}.`;
}

/**
 * While the pointer or the keyboard is in `container`, the names keep their places and new ones go last, so that a click
 * cannot land on another card. A new `filter` applies at once.
 */
function useSteadyOrder(wanted: string[], container: Element | null, filter: string): string[] {
  // It draws again every second, which notices that the pointer has left.
  useNow();
  const shown = useRef({ names: wanted, filter });
  const isHeld = shown.current.filter === filter && container?.matches(':hover, :has(:focus-visible)');
  shown.current = { names: isHeld ? [...new Set([...shown.current.names, ...wanted])] : wanted, filter };
  return shown.current.names;
}
