import type { MessageFact } from '../../../machines/message.js';
import type { Transition } from '../../model/message.js';
import { type Row, revived, trimmed } from './rows.js';

// A stored chunk has the `seq` and time of its first transition, its few distinct moves, a row for each transition,
// and the steady time of its commit, by which retention tells its age: `[seq, at, moves, rows, steadyAt]`.
// A row starts with its move's place in `moves`, and its time counted from `at`.

type Move = Pick<Transition, 'destination' | 'from' | 'to' | 'event' | 'facts'>;

export function encodeChunk(transitions: readonly Transition[], steadyAt: number): string {
  const [{ seq, at: start }] = transitions as [Transition];
  const moves: Move[] = [];
  /** The numbers of each destination's moves. With a group's members, a chunk can have hundreds of destinations. */
  const numbers = new Map<string, number[]>();
  const rows = transitions.map((transition) => {
    const { at, id, destination, attempt, entity, version, reason } = transition;
    const own = numbers.get(destination) ?? [];
    let move = own.findLast((number) => isSameMove(moves[number] as Move, transition));
    if (move === undefined) {
      move = moves.push(transition) - 1;
      own.push(move);
      numbers.set(destination, own);
    }
    return trimmed([move, at - start, id, attempt, entity, version, reason]);
  });
  return JSON.stringify([seq, start, moves.map(packMove), rows, steadyAt]);
}

export interface DatedChunk {
  lastSeq: number;
  transitions: Transition[];
  /** Absent in a chunk of format 1. */
  steadyAt: number | undefined;
}

export function decodeChunk(text: string): DatedChunk {
  const [firstSeq, start, moves, rows, steadyAt] = JSON.parse(text);
  const transitions = rows.map((row: Row, index: number): Transition => {
    const [move, delay, id, attempt, entity, version, reason] = revived(row);
    const [destination, from, to, event, facts] = moves[move];
    const [seq, at] = [firstSeq + index, start + delay];
    return { seq, at, id, destination, entity, version, from, to, event, facts, attempt, reason };
  });
  return { lastSeq: firstSeq + rows.length - 1, transitions, steadyAt };
}

function isSameMove(a: Move, b: Move): boolean {
  return (
    a.event === b.event &&
    a.from === b.from &&
    a.to === b.to &&
    hasAll(a.facts, b.facts) &&
    hasAll(b.facts, a.facts)
  );
}

function hasAll(facts: Move['facts'], others: Move['facts']): boolean {
  for (const fact in others) if (facts?.[fact as MessageFact] !== others[fact as MessageFact]) return false;
  return true;
}

function packMove({ destination, from, to, event, facts }: Move): unknown[] {
  return trimmed([destination, from, to, event, facts]);
}
