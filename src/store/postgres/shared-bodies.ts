import type { NewEntry } from '../shared.js';

/** A message or an entry of the intake, as far as its body goes. */
type Holder = Pick<NewEntry, 'body' | 'sharedBody'>;

/** A body that so many more messages or entries hold. It lacks its bytes if the database has them. */
export interface SharedBodyRow {
  id: string;
  holders: number;
  body: Uint8Array | undefined;
}

/** An entry keeps its body in the database until the very commit that makes a message of it, so it is written once. */
const readFromIntake = new WeakSet<Uint8Array>();

/** For a shared body that was read from the intake, so that no commit sends it back. */
export function noteStored(bytes: Uint8Array): Uint8Array {
  readFromIntake.add(bytes);
  return bytes;
}

/** What goes into the holder's own row. */
export const ownBodyOf = ({ body, sharedBody }: Holder): Uint8Array | undefined =>
  sharedBody ? undefined : body;

export function sharedBodiesOf(holders: readonly Holder[]): SharedBodyRow[] {
  const rows = new Map<string, SharedBodyRow>();
  for (const { sharedBody: id, body } of holders) {
    if (!id) continue;
    const row = rows.get(id) ?? { id, holders: 0, body: readFromIntake.has(body) ? undefined : body };
    row.holders++;
    rows.set(id, row);
  }
  return [...rows.values()];
}
