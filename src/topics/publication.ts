import { draftFor } from '../commands/drafts.js';
import type { Upcoming } from '../commands/send-queue.js';
import { readAll } from '../commands/submitter.js';
import { type Engine, topicOf } from '../engine/engine.js';
import { type PreparedBody, prepare } from '../input/prepared-body.js';
import { refuseRounding } from '../input/rounding.js';
import { conform } from '../input/schema.js';
import { type Selected, select } from '../input/selectors.js';
import {
  contentTypeIn,
  type Draft,
  OVERHEAD_BYTES,
  type ParsedOptions,
  type Submission,
  sendOptions,
} from '../input/submission.js';
import type { Topic } from '../input/topics.js';
import { newEntityText } from '../model/entity.js';
import { isRefusal, LastwordError, problemOf, quote } from '../model/errors.js';
import { newId } from '../model/id.js';
import type { Receipt } from '../model/message.js';
import { parseOptions } from '../model/options.js';
import { snapshot } from '../model/snapshot.js';
import { type Receipts, storedKey } from '../model/topic.js';
import { versionText } from '../model/version.js';
import { awaited, finishInSlices, type Work } from '../model/work.js';
import { messagesOf } from './published-message.js';
import { type Choice, chooseSubscribers } from './subscribers.js';

/** How many subscribers' drafts are made between yields. */
const DRAFT_STEP = 64;

/**
 * One call of `publish`. It makes a draft for each subscriber. The topic's `schema` checks the body before anything
 * else sees it, and is given XML as a string. A shared body counts once against the bytes that may wait for the disk,
 * and is removed with the last of its messages. A subscriber whose own `schema` changes the body gets a copy.
 */
export class Publication implements Upcoming {
  readonly destinations: string[] | undefined;
  readonly #engine: Pick<Engine, 'environment'>;
  readonly #name: string;
  readonly #topic: Topic;
  readonly #options: ParsedOptions;
  /** Its dates are judged as of then, however long its functions take. */
  readonly #calledAt: number;
  #body: PreparedBody;
  #subscribers: string[] = [];

  constructor(engine: Pick<Engine, 'environment'>, name: string, body: unknown, options: unknown) {
    const topic = topicOf(engine.environment, name);
    this.#engine = engine;
    this.#name = name;
    this.#calledAt = engine.environment.clock.now();
    this.#topic = topic;
    this.#options = parseOptions(sendOptions, snapshot(options).value, 'publish()');
    this.#body = prepare(body, false, contentTypeIn(this.#options));
    this.destinations = typeof topic.to === 'function' ? undefined : Object.keys(topic.to);
  }

  /** It does not wait its turn, so the functions of several publishes run side by side. */
  start(reserve: (bytes: number) => void): Draft[] | Promise<Draft[]> {
    reserve(this.#body.bytes.length + OVERHEAD_BYTES);
    return finishInSlices(this.#fanOut(reserve));
  }

  /** Makes the drafts' submissions the topic's, and lets those that have the same bytes share them. */
  seal(submissions: Submission[]): Submission[] {
    const { bytes } = this.#body;
    const holders = submissions.filter(({ payload }) => payload.bytes === bytes);
    const sharedBody = holders.length > 1 ? { id: newId(), holders: holders.length } : undefined;
    for (const holder of holders) holder.sharedBody = sharedBody;
    for (const submission of submissions) {
      submission.topic = this.#name;
      if (submission.idempotencyKey === undefined) continue;
      submission.idempotencyKey = storedKey(this.#name, submission.idempotencyKey);
      // A repeat is known by what was published, since `map` may give something else each time.
      submission.bodyDigest = this.#body.digest;
    }
    return submissions;
  }

  /** The sealed submissions, for a caller that need not keep an order among its calls. */
  async read(): Promise<Submission[]> {
    try {
      return this.seal(await finishInSlices(readAll(await this.start(() => {}))));
    } catch (error) {
      throw this.explain(error);
    }
  }

  byDestination(receipts: Receipt[]): Receipts {
    return Object.fromEntries(this.#subscribers.map((name, index) => [name, receipts[index] as Receipt]));
  }

  /** Says which subscriber a refusal of the batch is about. */
  explain(error: unknown): unknown {
    const name = isRefusal(error) && error.index !== undefined ? this.#subscribers[error.index] : undefined;
    return name === undefined ? error : aboutSubscriber(name, error);
  }

  *#fanOut(reserve: (bytes: number) => void): Work<Draft[]> {
    const { to, schema, entity, version } = this.#topic;
    const [topic, { clock }] = [this.#name, this.#engine.environment];
    if (schema) this.#body = yield* awaited(conform(this.#body, { schema, name: topic, isForXml: false }));
    const { payload, source, output } = this.#body;
    const selectors = this.#options.relatesTo === undefined ? { entity, version } : {};
    const selected = yield* select({ selectors, requiresXml: false }, this.#options, source, payload, output);
    const options = { ...this.#options, ...selected };
    const newMessage = messagesOf({ topic, ...textsOf(options) }, payload);
    const choices = yield* chooseSubscribers(to, { topic, clock, newMessage });

    const unmapped = choices.filter(({ mapped }) => !mapped).length;
    const footprint = OVERHEAD_BYTES + Math.ceil(payload.bytes.length / unmapped);
    reserve(unmapped * OVERHEAD_BYTES);
    const drafts: Draft[] = [];
    for (const choice of choices) {
      if (drafts.length % DRAFT_STEP === DRAFT_STEP - 1) yield;
      const draft = this.#draft(choice, options);
      if (choice.mapped) reserve(draft.footprint);
      drafts.push(choice.mapped ? draft : { ...draft, footprint });
    }
    this.#subscribers = choices.map(({ name }) => name);
    return drafts;
  }

  #draft({ name, mapped }: Choice, options: ParsedOptions): Draft {
    try {
      if (!mapped) return draftFor(this.#engine, name, this.#body, options, this.#calledAt);
      const draft = draftFor(this.#engine, name, mapped.body, withoutContentType(options), this.#calledAt);
      return { ...draft, reading: this.#unrounded(draft) };
    } catch (error) {
      throw aboutSubscriber(name, error);
    }
  }

  *#unrounded({ reading }: Draft): Work<Submission> {
    const submission = yield* reading;
    yield* refuseRounding(this.#body.payload, submission.payload, 'map');
    return submission;
  }
}

function textsOf({ entity, version }: Selected): Record<'entity' | 'version', string | undefined> {
  return {
    entity: entity === undefined ? undefined : newEntityText(entity),
    version: version === undefined ? undefined : versionText(version),
  };
}

/** The content type is that of the published body, and says nothing of a mapped one. */
function withoutContentType({ headers, ...options }: ParsedOptions): ParsedOptions {
  const others = headers && Object.entries(headers).filter(([name]) => name.toLowerCase() !== 'content-type');
  return { ...options, headers: others && Object.fromEntries(others) };
}

function aboutSubscriber(name: string, error: unknown): unknown {
  if (!isRefusal(error)) return error;
  return new LastwordError(error.code, `Subscriber ${quote(name)}: ${problemOf(error)}`, { cause: error });
}
