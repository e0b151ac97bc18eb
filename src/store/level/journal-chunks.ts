import type { Transition } from '../../model/message.js';
import { type Row, revived, trimmed } from './rows.js';

// A run of transitions is the `seq` and time of its first, the few moves that it has, a row for each, and
// the steady time of its commit, by which retention tells its age.

type Move = Pick<Transition, 'destination' | 'from' | 'to' | 'event' | 'facts'>;

export function encodeRun(run: readonly Transition[], steadyAt: number): string {
  const [{ seq, at: start }] = run as [Transition];
  const moves: Move[] = [];
  const rows = run.map((transition) => {
    const { at, id, attempt, entity, version, reason } = transition;
    const known = moves.findLastIndex((move) => isSameMove(move, transition));
    const move = known < 0 ? moves.push(transition) - 1 : known;
    return trimmed([move, at - start, id, attempt, entity, version, reason]);
  });
  return JSON.stringify([seq, start, moves.map(packMove), rows, steadyAt]);
}

export interface DatedRun {
  firstSeq: number;
  transitions: Transition[];
  /** Absent in a run of format 1. */
  steadyAt: number | undefined;
}

export function decodeRun(text: string): Transition[] {
  return decodeDatedRun(text).transitions;
}

export function decodeDatedRun(text: string): DatedRun {
  const [firstSeq, start, moves, rows, steadyAt] = JSON.parse(text);
  const transitions = rows.map((row: Row, index: number): Transition => {
    const [move, delay, id, attempt, entity, version, reason] = revived(row);
    const [destination, from, to, event, facts] = moves[move];
    const [seq, at] = [firstSeq + index, start + delay];
    return { seq, at, id, destination, entity, version, from, to, event, facts, attempt, reason };
  });
  return { firstSeq, transitions, steadyAt };
}

/** The machines' steps are memoised, so equal facts are one object. */
function isSameMove(a: Move, b: Move): boolean {
  return (
    a.event === b.event &&
    a.from === b.from &&
    a.to === b.to &&
    a.facts === b.facts &&
    a.destination === b.destination
  );
}

function packMove({ destination, from, to, event, facts }: Move): unknown[] {
  return trimmed([destination, from, to, event, facts]);
}
