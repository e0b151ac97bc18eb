import { DeliveryError } from '../../../src/model/delivery-error.js';
import { bucketOfText, UNROUTED } from '../../../src/store/bucket.js';
import { brokerName } from '../groups.js';
import { Users } from '../users.js';

/** Users who call whichever process is their `host` at the moment, and who have the database too. */
export class ReplicaUsers extends Users {
  /** Each `call` and `settled`. It has the tick `answered` once it is, and the `state` that it was told. */
  waits = [];
  openTransactions = 0;

  constructor(world) {
    super(world);
    this.world = world;
  }

  prepare(item) {
    const { selectsEntity } = this.world.settings;
    const subject = selectsEntity ? { entity: 'selected', ...item.subject } : item.subject;
    const destination = this.host.role.names.includes(item.destination)
      ? item.destination
      : this.host.role.names[0];
    const prepared = super.prepare({ ...item, subject, destination });
    prepared.send.process = this.host.number;
    // Whichever kind of version arrives first makes the other a mismatch.
    if (subject.entity?.startsWith('mixed')) prepared.refusals.push('version_mismatch');
    return prepared;
  }

  redrive(command) {
    if (!this.#isCallingBack) super.redrive(command);
  }

  redriveAll(command) {
    if (!this.#isCallingBack) super.redriveAll(command);
  }

  /** `complete` names only a message. Were a redrive at another replica to overtake it, it would settle the wrong job. */
  get #isCallingBack() {
    return this.receiver.callbacks.some(({ receipt }) => !receipt);
  }

  burst({ count, ...item }) {
    for (let sent = 0; sent < count; sent++) this.send(item);
  }

  backlog({ destination, count }) {
    this.sendMany({
      items: Array.from({ length: count }, (_, number) => ({
        destination,
        subject: { entity: `busy ${number}` },
      })),
    });
  }

  transact({ items, ...ending }) {
    const { host } = this;
    const transaction = this.world.database.begin();
    const batch = items.map((item) => this.prepare(item));
    const sends = batch.map(({ send }) =>
      Object.assign(send, { way: 'transaction', batch: this.batches.length }),
    );
    const messages = batch.map(({ send: { destination, body }, options }) => ({
      destination,
      body,
      ...options,
    }));
    this.batches.push(sends);
    this.submit(sends, [], async (broker) => {
      const receipts = await broker.sendMany(messages, { transaction });
      this.#end(transaction, sends, ending, host);
      return receipts;
    });
  }

  publishInTransaction({ topic, items: [item], ...ending }) {
    const { host } = this;
    const transaction = this.world.database.begin();
    const { sends, publish } = this.preparePublish({ ...item, topic });
    for (const send of sends) Object.assign(send, { way: 'transaction', batch: this.batches.length - 1 });
    this.submit(sends, [], async (broker) => {
      const receipts = await publish(broker, { transaction });
      this.#end(transaction, sends, ending, host);
      return receipts;
    });
  }

  /** A send from SQL, which no broker has checked. */
  sendRaw({ flaw, commitAfterMs, isFollowed, ...item }) {
    const { database, settings } = this.world;
    const { send, options } = this.prepare({ ...item, delayMs: undefined });
    const isSelected = settings.selectsEntity && send.n % 2 === 0;
    if (isSelected) options.entity = undefined;
    if (flaw === 'option') options.partial = 'perhaps';
    if (flaw === 'destination') send.destination = 'misspelt';
    Object.assign(send, {
      id: `raw${send.n}`,
      way: 'SQL',
      flaw,
      isSelected,
      acknowledged: this.clock.tick(),
    });
    const name = brokerName(settings, send.destination);
    const member = name === send.destination ? undefined : name;
    const subject = member ?? options.entity;
    const entry = {
      ...{
        id: send.id,
        destination: send.destination,
        isRaw: true,
        fields: JSON.stringify({ ...options, member }),
      },
      bucket: subject === undefined ? UNROUTED : bucketOfText(subject),
      body: Buffer.from(flaw === 'body' ? '{"cut": ' : String(send.body)),
    };
    send.text = entry.body.toString();
    const transaction = database.begin();
    void database.enqueue(transaction, [entry]);
    this.#end(transaction, [send], { commitAfterMs, isFollowed }, this.host);
  }

  call(item) {
    const { send, options, refusals } = this.prepare(item);
    this.#wait({ n: send.n }, refusals, (broker) =>
      broker.call(send.destination, send.body, options).then(
        () => 'delivered',
        (error) => {
          if (error instanceof DeliveryError) return error.state;
          Object.assign(send, { refusal: error.code, refused: this.clock.tick() });
          throw error;
        },
      ),
    );
  }

  /** For a message that its sender knows of, though it may be in the intake still. */
  settled({ pick }) {
    const known = this.sends.filter(({ way, acknowledged, committed }) => (way ? committed : acknowledged));
    const { id } = known.at(-1 - (pick % Math.min(known.length, 5))) ?? {};
    if (id) this.#wait({ id }, [], async (broker) => (await broker.settled(id)).state);
  }

  #wait(wait, refusals, ask) {
    const { host, clock } = this;
    this.waits.push(Object.assign(wait, { asked: clock.tick(), process: host.number }));
    const waiting = async () => {
      try {
        wait.state = await ask(host.broker);
      } catch (error) {
        wait.refusal = error.code;
        throw error;
      } finally {
        wait.answered = clock.tick();
      }
    };
    // The checkers know whether the message may have been removed.
    host.call(Object.assign(waiting, { isWait: true }), [...refusals, 'unknown_message']);
  }

  /** If it `isFollowed`, its last entity gets a direct send the moment that it has committed. */
  #end(transaction, sends, { commitAfterMs, rollsBack, isFollowed }, host) {
    this.openTransactions++;
    this.clock.setTimer(commitAfterMs, () => {
      this.openTransactions--;
      transaction[rollsBack ? 'rollBack' : 'commit']();
      for (const send of sends) send[rollsBack ? 'rolledBack' : 'committed'] = this.clock.tick();
      const { destination, entity, version } = sends.at(-1);
      if (!isFollowed || host.isDown || host.isSuspended) return;
      this.host = host;
      this.send({ destination, subject: entity ? { entity, version } : {} });
    });
  }
}
