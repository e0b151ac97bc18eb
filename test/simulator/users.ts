import { subscribersAmong } from './topics.js';

/** The producer and the operator. Each thing that they ask has the tick `asked`, and `acknowledged` once it is. */
export class Users {
  /** Each send, by its number `n`, which travels in a header. It has an `id` once it is acknowledged. */
  sends = [];
  /** The sends of each `sendMany` and `publish`. */
  batches = [];
  /** The operator's commands. */
  orders = [];

  constructor({ clock, host, receiver, recorder }) {
    Object.assign(this, { clock, host, receiver, recorder });
  }

  send(item) {
    const { send, options, refusals } = this.prepare(item);
    this.submit([send], refusals, async (broker) => [
      await broker.send(send.destination, send.body, options),
    ]);
  }

  sendMany({ items }) {
    const batch = items.map((item) => this.prepare(item));
    const sends = batch.map(({ send }) => send);
    this.batches.push(sends);
    this.submit(
      sends,
      batch.flatMap(({ refusals }) => refusals),
      (broker) =>
        broker.sendMany(
          batch.map(({ send: { destination, body }, options }) => ({ destination, body, ...options })),
        ),
    );
  }

  publish(item) {
    const { sends, refusals, publish } = this.preparePublish(item);
    this.submit(sends, refusals, (broker) => publish(broker));
  }

  preparePublish({ topic, body = this.sends.length, ...item }) {
    const names = subscribersAmong(this.host.role?.names ?? ['latest', 'fifo']);
    const batch = names.map((destination) => this.prepare({ ...item, destination, body }));
    const sends = batch.map(({ send }) => Object.assign(send, { topic }));
    const [{ options }] = batch;
    for (const send of sends) {
      options.headers[`send-${send.destination}`] = String(send.n);
      // The key counts once for each subscriber.
      send.idempotencyKey &&= `${send.idempotencyKey} of ${topic} at ${send.destination}`;
    }
    this.batches.push(sends);
    const publish = async (broker, more = {}) => {
      const receipts = await broker.publish(topic, body, { ...options, ...more });
      return names.map((name) => receipts[name]);
    };
    return { sends, publish, refusals: batch.flatMap(({ refusals }) => refusals) };
  }

  /** Repeats a send under its key, as a producer does who is not sure that it was accepted. */
  sendAgain({ pick }) {
    const keyed = this.sends.filter(({ idempotencyKey }) => idempotencyKey);
    const earlier = keyed.at(-1 - (pick % Math.min(keyed.length, 5)));
    if (!earlier) return;
    const { destination, topic, entity, version, complete, body } = earlier;
    const item = { destination, subject: { entity, version }, partial: !complete, keyed: true, body };
    if (topic) this.publish({ ...item, topic });
    else this.send(item);
  }

  cancel({ pick }) {
    const id = this.pick(pick, ['pending', 'sending', 'retrying', 'awaiting', 'faulted']);
    if (!id) return;
    this.#order({ type: 'cancel', id }, ['invalid_state', 'unknown_message'], (broker) => {
      const cancelled = broker.cancel(id);
      if (!this.host.isDown) this.receiver.release(id, cancelled);
      return cancelled;
    });
  }

  redrive({ pick }) {
    const id = this.pick(pick, ['faulted']);
    if (!id) return;
    const refusals = ['invalid_state', 'stale_message', 'unknown_message'];
    const answered = this.#order({ type: 'redrive', id }, refusals, (broker) => broker.redrive(id));
    this.receiver.loseAddresses((request) => request.id === id, answered);
  }

  cancelAll({ destination, entity, state }) {
    const filter = { destination, state, ...(entity && { entity }) };
    this.#order({ type: 'cancelAll', ...filter }, [], (broker) => broker.cancel(filter));
  }

  redriveAll({ destination }) {
    const answered = this.#order({ type: 'redriveAll', destination }, [], (broker) =>
      broker.redrive({ destination }),
    );
    this.receiver.loseAddresses((request) => request.destination === destination, answered);
  }

  replay({ destination, entity }) {
    const filter = { destination, ...(entity && { entity }) };
    this.#order({ type: 'replay', ...filter }, [], (broker) => broker.replay(filter));
  }

  retryNow({ by, destination, pick }) {
    const order = { type: 'retryNow', by, destination };
    if (by === 'destination') this.#order(order, [], (broker) => broker.destination(destination).retryNow());
    if (by === 'filter') this.#order(order, [], (broker) => broker.retryNow({ destination }));
    const target = by === 'id' && this.pick(pick, ['pending', 'retrying']);
    if (!target) return;
    order.destination = this.recorder.arrivals.get(target).destination;
    this.#order(order, ['invalid_state', 'unknown_message'], (broker) => broker.retryNow(target));
  }

  pause({ destination }) {
    this.#order({ type: 'pause', destination }, [], (broker) => broker.destination(destination).pause());
  }

  resume({ destination }) {
    this.#order({ type: 'resume', destination }, [], (broker) => broker.destination(destination).resume());
  }

  reload({ destination }) {
    this.host.call(() => this.host.broker.destination(destination).reload(), ['invalid_option']);
  }

  configure({ destination, concurrency, attempts, breaker, rateLimit }) {
    this.#order({ type: 'configure', destination, concurrency, attempts }, [], (broker) =>
      broker.destination(destination).configure({ concurrency, retry: { attempts }, breaker, rateLimit }),
    );
  }

  purge({ destination, state }) {
    const filter = state ? { destination, state } : { destination };
    this.#order({ type: 'purge', ...filter }, [], (broker) => broker.purge(filter));
  }

  forget({ destination, entity }) {
    this.#order({ type: 'forget', destination, entity }, [], (broker) => broker.forget(destination, entity));
  }

  /** The receiver's call, which goes the same way as an operator's. */
  callBack({ pick, fault }) {
    const { broker } = this.host;
    const report = async (callback) => {
      const { id } = callback;
      callback.receipt = await (callback.fault ? broker.fail(id, 'It went wrong.') : broker.complete(id));
      callback.acknowledged = this.clock.tick();
    };
    this.receiver.callBack(pick, fault, (callback) =>
      this.host.call(() => report(callback), ['unknown_message']),
    );
  }

  prepare({
    destination,
    subject,
    partial,
    delayMs,
    isDated,
    lifeMs,
    keyed,
    poison,
    body = this.sends.length,
  }) {
    const { clock } = this;
    const n = this.sends.length;
    const dueAt = clock.now() + (delayMs ?? 0);
    const expiresAt = lifeMs && dueAt + lifeMs;
    const idempotencyKey = keyed ? `key-${body}` : undefined;
    const complete = !partial && destination !== 'fifo';
    const date = delayMs && isDated ? dueAt : undefined;
    const latest = clock.elapsedMs + delayMs;
    const delay = delayMs && !isDated ? { ms: delayMs, latest, doubtMs: clock.doubtMs } : undefined;
    const send = { n, body, destination, ...subject, complete, date, delay, expiresAt, idempotencyKey };
    this.sends.push(Object.assign(send, { poison, asked: clock.tick() }));

    const timing = isDated ? { at: date } : { delayMs };
    const options = {
      ...subject,
      ...timing,
      partial,
      expiresAt,
      idempotencyKey,
      headers: { send: String(n), ...(poison && { poison: JSON.stringify(poison) }) },
    };
    const mayMismatch = subject.entity === 'mixed' && subject.version === undefined;
    return { send, options, refusals: mayMismatch ? ['version_mismatch'] : [] };
  }

  submit(sends, refusals, submit) {
    const { host, clock } = this;
    host.call(async () => {
      try {
        const receipts = await submit(host.broker);
        for (const [index, { id, duplicate }] of receipts.entries())
          Object.assign(sends[index], { id, duplicate, acknowledged: clock.tick() });
      } catch (error) {
        for (const send of sends) Object.assign(send, { refusal: error.code, refused: clock.tick() });
        throw error;
      }
      // Its time can run out while the process stands still.
    }, [...refusals, 'resolve_failed']);
  }

  #order(order, refusals, give) {
    this.orders.push(Object.assign(order, { asked: this.clock.tick() }));
    return this.host.call(async () => {
      try {
        order.result = await give(this.host.broker);
        order.answered = order.acknowledged = this.clock.tick();
      } catch (error) {
        Object.assign(order, { answered: this.clock.tick(), refusal: error.code });
        throw error;
      }
    }, refusals);
  }

  /** A message that is on disk in one of these states. In memory it may have moved on. */
  pick(pick, states) {
    const stream = this.recorder.stream.filter(({ destination }) => destination !== 'pager');
    const latest = new Map(stream.map(({ id, to }) => [id, to]));
    const ids = [...latest.keys()].filter((id) => states.includes(latest.get(id)));
    return ids[pick % ids.length];
  }
}
