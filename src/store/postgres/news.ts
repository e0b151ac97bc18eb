import type { DestinationState } from '../../../machines/destination.js';
import type { Transition } from '../../model/message.js';
import type { Layout, News, Partition } from '../shared.js';
import { decodeBytes, decodeTransitions } from './codec.js';
import { noteStored } from './shared-bodies.js';
import { fromColumn } from './text.js';

/**
 * A row of the SQL function `news`. Its `key` is a `seq`, a revision, a position or an answer's number. `other` is a
 * partition's id, except in the first row, `counters`, where it is the highest arrival number.
 */
export interface NewsRow {
  kind: 'counters' | 'layout' | 'chunk' | 'position' | 'entry' | 'stop' | 'request' | 'answer';
  key: number;
  other: number;
  flag: boolean;
  name: string;
  json: string;
  base64: string | null;
}

export interface PartitionRow extends Pick<Partition, 'id' | 'destination' | 'index' | 'count' | 'epoch'> {
  owner: string | null;
  state: DestinationState;
  is_stuck: boolean;
  was_configured: boolean;
  is_group: boolean;
}

export function toPartition({ is_stuck, was_configured, is_group, ...row }: PartitionRow): Partition {
  const [destination, owner] = [fromColumn(row.destination), row.owner ?? undefined];
  return { ...row, destination, owner, isStuck: is_stuck, wasConfigured: was_configured, isGroup: is_group };
}

/** Gives the highest arrival number too. */
export function toNews(rows: NewsRow[], after: number | undefined): [News, highest: number] {
  const [{ key: seq, other: highest }] = rows as [NewsRow];
  const news: News = {
    seq,
    lastPosition: 0,
    transitions: [],
    layout: undefined,
    intake: [],
    requests: [],
    answers: [],
  };
  const chunks: Transition[][] = [];
  const sharedBodies = new Map<string, Uint8Array>();
  for (const { kind, key, other, flag, name, json, base64 } of rows) {
    const bytes = base64 === null ? undefined : decodeBytes(base64);
    if (kind === 'layout') news.layout = toLayout(key, json);
    if (kind === 'chunk') chunks.push(decodeTransitions(json, key));
    if (kind === 'answer') news.answers.push({ number: key, payload: bytes });
    if (kind === 'request')
      addPiece(news, { position: key, partition: other, isBegun: flag, payload: bytes as Uint8Array });
    if (kind === 'position') news.lastPosition = key;
    if (kind === 'stop') pageOf(news, other).stopsAt = key;
    if (kind === 'entry') {
      const [id, destination, bucket, sharedBody] = JSON.parse(name);
      if (sharedBody && bytes) sharedBodies.set(sharedBody, noteStored(bytes));
      const body = (bytes ?? sharedBodies.get(sharedBody)) as Uint8Array;
      const entry = { id, destination: fromColumn(destination), bucket, fields: json };
      pageOf(news, other).entries.push({
        ...entry,
        position: key,
        isRaw: flag,
        body,
        sharedBody: sharedBody ?? undefined,
      });
    }
  }
  news.transitions = gaplessAfter(chunks, after ?? seq);
  return [news, highest];
}

/** A store that was copied from a restored folder has gaps, and a page ends before one. */
export function gaplessAfter(chunks: Transition[][], after: number): Transition[] {
  const transitions = chunks.flat().filter(({ seq }) => seq > after);
  const gap = transitions.findIndex(({ seq }, index) => seq !== (transitions[0] as Transition).seq + index);
  return gap < 0 ? transitions : transitions.slice(0, gap);
}

function toLayout(revision: number, json: string): Layout {
  const { replicas, partitions } = JSON.parse(json);
  return { revision, replicas, partitions: partitions.map(toPartition) };
}

function pageOf({ intake }: News, partition: number): News['intake'][number] {
  if (intake.at(-1)?.partition !== partition) intake.push({ partition, entries: [], stopsAt: undefined });
  return intake.at(-1) as News['intake'][number];
}

function addPiece({ requests }: News, piece: News['requests'][number]): void {
  const last = requests.at(-1);
  if (last?.position === piece.position) last.payload = Buffer.concat([last.payload, piece.payload]);
  else requests.push(piece);
}
