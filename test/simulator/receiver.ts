import { Reply } from '../../src/model/reply.js';
import { outcomeOfStatus } from '../../src/transports/http/status.js';
import { RETRY_AFTER_MS, SETTLE_MS } from './scenario.js';

const tooMany = new Reply(429, { 'retry-after': String(RETRY_AFTER_MS / 1000) }, new Uint8Array());

/** How a request can end. Only `lost` and `accepted` may still be running at the receiver. */
const outcomes = {
  success: { kind: 'success' },
  accepted: { kind: 'success', provisional: true },
  rejected: { kind: 'rejected', reason: 'No.' },
  transient: { kind: 'transient', reason: 'Busy.' },
  throttled: { kind: 'transient', basis: 'status', code: 'throttled', reply: tooMany },
  unknown: { kind: 'unknown', reason: 'It broke half-way.' },
  lost: { kind: 'unknown', reason: 'The connection was lost.', mayBeRunning: true },
};

/** The name of the outcome that a trouble leads to, and the outcome as a transport would report it. */
function outcomeOf(trouble = 'success') {
  if (trouble in outcomes) return [trouble, outcomes[trouble]];
  if (trouble === 'unreachable')
    return ['transient', { kind: 'transient', basis: 'error', code: 'ECONNREFUSED' }];
  const outcome = outcomeOfStatus(new Reply(trouble, {}, new Uint8Array()), 0);
  return [outcome.mayBeRunning ? 'lost' : outcome.kind, outcome];
}

const sameEntity = (a, b) =>
  a.entity !== undefined && a.entity === b.entity && a.destination === b.destination;

/** The network and the service behind it. It honours keys and the fence, and never compares versions. */
export class Receiver {
  /** What it saw. `began` and `ended` are ticks, and the times are the clock's `elapsedMs`. */
  requests = [];
  /** The requests that it applied, in that order. */
  effects = [];
  /** Each callback. It has a `receipt` once it is acknowledged. */
  callbacks = [];
  /** How to answer each request that has had no answer yet, though the broker may have stopped listening. */
  #answers = new Map();
  /** What is wrong with each destination or entity, as the commands that broke it. */
  #troubles = [];
  #isMended = false;
  /** The broker's side of each request. */
  #controls = new Map();
  /** Calls to the broker that have had no answer yet. It may decide on one at any moment until then. */
  #calls = new Set();

  constructor({ clock, random, settings }) {
    Object.assign(this, { clock, random, settings });
  }

  get owesAnswers() {
    return this.#answers.size > 0;
  }

  /** The transport's method for one message. */
  attempt = ({ id, destination, entity, attempt, key, sequence, payload, ...rest }, control) => {
    const { callbackUrl: address, headers, batch } = rest;
    control.leaving();
    if (control.aborted) return Promise.resolve(outcomes.transient);
    const body = JSON.parse(Buffer.from(payload.bytes).toString());
    const times = { began: this.clock.tick(), beganAt: this.clock.elapsedMs };
    const request = { id, destination, entity, attempt, key, sequence, body, address, batch, ...times };
    const onWire = this.requests.filter(
      (other) => other.destination === destination && this.#isOnWire(other),
    );
    const othersOnWire = new Set(onWire.map((other) => other.batch ?? other).filter((each) => each !== batch))
      .size;
    this.requests.push(Object.assign(request, { othersOnWire }, this.#troubleWith(request, headers?.poison)));
    this.#controls.set(request, control);
    for (const call of this.#calls) call.onRequest?.(request);
    // An abort closes a socket, but it does not stop a handler.
    control.onAbort(() => {
      if (batch && !this.settings.isLocal) this.#answers.delete(request);
      if (request.ended) return;
      request.abandonedAt ??= this.clock.elapsedMs;
      if (this.settings.isLocal && !request.isCancelled) {
        for (const call of this.#calls) call.onAbort?.(request);
        return;
      }
      this.#end(request, 'lost');
      if (!this.settings.isLocal) this.#answers.delete(request);
    });
    return new Promise((resolve) => this.#answers.set(request, resolve));
  };

  /** Each message of a batch is a request in the history. They share their `batch`, and are answered together. */
  attemptBatch = async ({ key, deliveries }, control) => {
    control.leaving();
    if (control.aborted) return outcomes.transient;
    const batch = { key, keys: deliveries.map((each) => each.key), hasResults: false };
    const listeners = [];
    control.onAbort(() => {
      for (const listener of listeners) listener();
    });
    const shared = {
      leaving() {},
      onAbort: (listener) => listeners.push(listener),
      get aborted() {
        return control.aborted;
      },
    };
    const answers = deliveries.map((delivery) => this.attempt({ ...delivery, batch }, shared));
    // One bad message spoils its batch.
    const members = this.requests.slice(-deliveries.length);
    const { trouble } = members.find((each) => each.trouble) ?? {};
    for (const member of members) member.trouble = trouble;
    const results = await Promise.all(answers);
    return batch.hasResults ? results : results[0];
  };

  answer(pick, wanted) {
    this.answerTo([...this.#answers.keys()][pick % this.#answers.size], wanted);
  }

  /** Does nothing if the request has had its answer. */
  answerTo(request, wanted) {
    if (!this.#answers.has(request)) return;
    const outcome = wanted === 'accepted' && !request.address ? 'success' : wanted;
    const { batch } = request;
    if (batch) batch.hasResults = outcome !== 'lost' && outcome !== 'throttled' && this.random.oneIn(2);
    for (const member of this.sentWith(request)) {
      const differs = batch?.hasResults && outcome !== 'success' && this.random.oneIn(2);
      const own = differs ? this.random.of('success', 'rejected') : outcome;
      this.#reply(member, own, outcomes[own]);
    }
  }

  /** The request, and the others of its batch. */
  sentWith(request) {
    return request.batch ? this.requests.filter(({ batch }) => batch === request.batch) : [request];
  }

  /** Answers a request as its trouble dictates. Returns false if none is left but those that are to time out. */
  serve(pick) {
    const open = [...this.#answers.keys()].filter(({ trouble }) => trouble !== 'timeout');
    const request = open[pick % open.length];
    for (const member of request ? this.sentWith(request) : [])
      this.#reply(member, ...outcomeOf(request.trouble));
    return request !== undefined;
  }

  /** From now on, each request of a destination or of one of its entities meets this trouble, or none. */
  setTrouble(destination, entity, trouble) {
    this.#troubles.push({ destination, entity, trouble });
  }

  /** From now on it takes everything. */
  mend() {
    this.#isMended = true;
  }

  /** Commits a request that the broker has stopped waiting for. */
  applyLate(pick) {
    const running = this.#running();
    const request = running.at(-1 - (pick % Math.min(running.length, 4)));
    if (request) this.#apply(request, { isLate: true });
  }

  applyAllLate() {
    for (const request of this.#running()) this.#apply(request, { isLate: true });
  }

  /** Reports on any request that it may have taken: early, on time, late or again. `report` calls the broker. */
  callBack(pick, wantsFault, report) {
    const jobs = this.requests.filter(
      ({ address, outcome, redriven }) =>
        address && !redriven && !/success|rejected|transient|throttled/.test(outcome),
    );
    // Mostly a recent one, whose message can still be settled.
    const job = jobs.at(-1 - (pick % Math.min(jobs.length, 4)));
    if (!job) return;
    const { id, address } = job;
    // It tells the truth until it has been heard. After that, a callback may even contradict the first.
    const wasHeard = this.callbacks.some((callback) => callback.address === address && callback.receipt);
    const fault = wasHeard ? wantsFault : !this.#conclude(job, wantsFault);
    const callback = { id, fault, tick: this.clock.tick(), address, receipt: undefined };
    this.callbacks.push(callback);
    const answered = report(callback);
    // A repeat may leave before the broker has decided on the callback. It meets the same end as the job.
    const onRequest = (request) =>
      !wasHeard && request.address === address && this.#endWith(job, request, !fault);
    this.#during(answered, { onRequest, reportsOn: id });
  }

  /** A redrive changes the address, so what has left by the time that it is `answered` can no longer call back. */
  loseAddresses(matches, answered) {
    const onRequest = (request) => {
      if (matches(request)) request.redriven = true;
    };
    this.requests.forEach(onRequest);
    this.#during(answered, { onRequest });
  }

  /** A cancel is the operator's word that a handler which has been aborted no longer holds its entity. */
  release(id, answered) {
    const onAbort = () => this.abandon((request) => request.id === id && request.abandonedAt !== undefined);
    onAbort();
    this.#during(answered, { onAbort });
  }

  /** A cancel frees an entity from a handler that still runs, but not from a batch that goes on for its other messages. */
  noteCancelled(id) {
    for (const request of this.requests) if (request.id === id) request.isCancelled = true;
    this.abandon((request) => request.id === id && (!request.batch || request.abandonedAt !== undefined));
  }

  /** The broker no longer waits for these requests, even if they are handlers that still run. */
  abandon(matches = (_request) => true) {
    for (const request of this.requests) if (!request.ended && matches(request)) this.#end(request, 'lost');
  }

  /** The broker's process is gone. */
  disconnect() {
    this.abandon();
    this.#answers.clear();
    this.#calls.clear();
  }

  #during(answered, hooks) {
    const call = { ...hooks, ended: answered.catch(() => {}).then(() => this.#calls.delete(call)) };
    this.#calls.add(call);
  }

  #isOnWire(request) {
    return !request.ended && !this.#controls.get(request).aborted;
  }

  #troubleWith({ destination, entity }, poison) {
    if (this.#isMended) return {};
    const [outage, own] = [undefined, entity].map(
      (wanted) =>
        this.#troubles.findLast((each) => each.destination === destination && each.entity === wanted)
          ?.trouble,
    );
    return { trouble: outage ?? own ?? (poison && JSON.parse(poison)), isOutage: outage !== undefined };
  }

  #reply(request, name, outcome) {
    if (!request.ended) this.#end(request, name);
    const resolve = this.#answers.get(request);
    this.#answers.delete(request);
    // An answer may contradict a callback that came before it, so it must not overtake that.
    const callbacks = [...this.#calls].filter(({ reportsOn }) => reportsOn === request.id);
    resolve(
      callbacks.length === 0 ? outcome : Promise.all(callbacks.map(({ ended }) => ended)).then(() => outcome),
    );
  }

  #running() {
    return this.requests.filter((request) => request.isRunning && this.#isInTime(request));
  }

  /** Ends a job, and returns whether its message has been applied. */
  #conclude(job, wantsFault) {
    const mayApply = !job.ended || (job.isRunning && this.#isInTime(job));
    if (mayApply && !wantsFault) this.#apply(job);
    const isApplied = this.effects.some(({ id, key }) => id === job.id && key === job.key);
    job.isRunning = false;
    for (const request of this.requests.filter(({ id }) => id === job.id))
      this.#endWith(job, request, isApplied);
    return isApplied;
  }

  #endWith(job, request, isApplied) {
    // A repeat of the request that calls back may still be on its way.
    if (!request.ended && request.abandonedAt === undefined)
      this.#end(request, request === job ? 'overtaken' : 'lost', { mayApply: isApplied });
    // A fault is its word that nothing under this key will be applied.
    if (!isApplied && request.key === job.key) Object.assign(request, { refused: true, isRunning: false });
  }

  #end(request, outcome, { mayApply = true } = {}) {
    if (outcome === 'lost') request.abandonedAt ??= this.clock.elapsedMs;
    // The broker cannot hear what a handler says after its timeout.
    request.outcome = request.abandonedAt === undefined ? outcome : 'lost';
    request.ended = this.clock.tick();
    request.endedAt = request.abandonedAt ?? this.clock.elapsedMs;
    if (!mayApply || request.refused) return;
    request.isRunning = outcome === 'lost' || outcome === 'accepted';
    const isInDoubt = request.isRunning || outcome === 'unknown';
    if (outcome === 'success' || (isInDoubt && this.random.oneIn(3))) this.#apply(request);
  }

  /** Without a fence the broker promises order only for `settleMs`, so a request that could do harm ends by then. */
  #isInTime(request) {
    if (this.settings.fence || this.clock.elapsedMs < request.endedAt + SETTLE_MS) return true;
    return !this.requests.some(
      (other) => other.began > request.began && other.id !== request.id && sameEntity(other, request),
    );
  }

  #apply(request, { isLate = false } = {}) {
    request.isRunning = false;
    const { id, destination, entity, attempt, key, sequence, began } = request;
    const isRepeat = (effect) => effect.key === key && (this.settings.idempotent || effect.began === began);
    if (this.effects.some(isRepeat)) return;
    request.isFenced = this.effects.some((other) => sameEntity(other, request) && other.sequence > sequence);
    if (request.isFenced) return;
    this.effects.push({
      id,
      destination,
      entity,
      attempt,
      key,
      sequence,
      began,
      isLate,
      tick: this.clock.tick(),
    });
  }
}
