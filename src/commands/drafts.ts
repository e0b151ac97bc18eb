import {
  type DestinationView,
  definitionOf,
  type Engine,
  findDirectory,
  type Member,
  type MemberDirectory,
} from '../engine/engine.js';
import { type Draft, draft, OVERHEAD_BYTES, type Submission } from '../input/submission.js';
import { LastwordError, quote } from '../model/errors.js';
import { newId } from '../model/id.js';
import { snapshot } from '../model/snapshot.js';
import { once, type Work } from '../model/work.js';

/** Checks a message as far as can be done at once. For a member that has to be resolved, `reading` waits for that. */
export function draftFor(
  { environment }: Pick<Engine, 'environment'>,
  name: string,
  body: unknown,
  options: unknown,
  now = environment.clock.now(),
): Draft {
  const directory = findDirectory(environment, name);
  if (!directory) return draft(name, definitionOf(environment, name), body, options, now);

  const known = directory.find(name);
  if (known) {
    const checked = draft(name, known.definition, body, options, now);
    return { ...checked, reading: forMember(checked, checked.id, known) };
  }
  const [id, copy] = [newId(), snapshot([body, options])];
  const [laterBody, laterOptions] = copy.value as unknown[];
  const reading = once(resolveMember(directory, name), (member) =>
    forMember(draft(name, member.definition, laterBody, laterOptions, now), id, member),
  );
  return { id, destination: name, footprint: copy.bytes + OVERHEAD_BYTES, reading };
}

/** A destination's definition and transport, for which a member may have to be resolved. Throws if it is not configured. */
export async function configurationOf(
  engine: Engine,
  name: string,
): Promise<Pick<Member, 'definition'> & Pick<DestinationView, 'transport'>> {
  const directory = findDirectory(engine.environment, name);
  if (directory) return resolveMember(directory, name);
  return { definition: engine.definition(name), transport: engine.destination(name).transport };
}

/** Rejects if there is no such member, or if `resolve` goes on throwing. */
async function resolveMember(directory: MemberDirectory, name: string): Promise<Member> {
  const member = await directory.insist(name);
  if (member) return member;
  throw new LastwordError(
    'unknown_destination',
    `There is no ${quote(name)}: its group's resolve gave nothing.`,
  );
}

function* forMember({ reading }: Draft, id: string, { settings }: Member): Work<Submission> {
  return Object.assign(yield* reading, { id, member: settings });
}
