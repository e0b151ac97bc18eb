import { createReadStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import type { Client } from '../client/index.js';
import type { SendOptions } from '../model/api.js';
import { DeliveryError } from '../model/delivery-error.js';
import { codeOf, quote } from '../model/errors.js';
import type { Headers } from '../model/headers.js';
import type { Receipt } from '../model/message.js';
import { RawBody } from '../model/payload.js';
import { describeReceipt } from './describe.js';
import { EXIT, usageError } from './exit.js';
import { clientOf, type RemoteFlags } from './remote.js';
import { type Source, sendLines, sendWhole } from './source.js';
import { block, jsonLine, print, printError } from './terminal.js';

interface SendFlags
  extends RemoteFlags,
    Pick<SendOptions, 'entity' | 'version' | 'partial' | 'idempotencyKey' | 'at'> {
  lines?: boolean;
  fromLine?: number;
  delay?: number;
  expires?: string | number;
  contentType?: string;
  header?: Headers;
  wait?: boolean;
}

const READ_BYTES = 1024 * 1024;

/** A subscriber's receipt names the subscriber. */
type Accepted = Receipt & { destination?: string };
type Outgoing = SendOptions & { body: RawBody };

/** A destination or a topic. */
interface Target {
  name: string;
  /** How many messages `accept` can take as all or none. */
  batchSize: number;
  check?(client: Client): Promise<unknown>;
  accept(client: Client, messages: Outgoing[]): Promise<Accepted[]>;
}

export function send(destination: string, files: string[], flags: SendFlags): Promise<void> {
  return sendTo(files, flags, {
    name: destination,
    batchSize: 1000,
    check: (client) =>
      client.destination(destination).state.catch((error) => {
        // A sender's token may not look at destinations.
        if (codeOf(error) !== 'forbidden') throw error;
      }),
    accept: (client, messages) => client.sendMany(messages.map((message) => ({ destination, ...message }))),
  });
}

export function publish(topic: string, files: string[], flags: SendFlags): Promise<void> {
  return sendTo(files, flags, {
    name: topic,
    batchSize: 1,
    async accept(client, [message]) {
      const { body, ...options } = message as Outgoing;
      const receipts = await client.publish(topic, body, options);
      return Object.entries(receipts).map(([destination, receipt]) => ({ ...receipt, destination }));
    },
  });
}

async function sendTo(files: string[], flags: SendFlags, target: Target): Promise<void> {
  const sources = files.length > 0 ? files : ['-'];
  const isLines = (file: string): boolean => flags.lines || /\.(jsonl|ndjson)$/i.test(file);
  if (files.length === 0 && process.stdin.isTTY) {
    throw usageError(`Name the files to send to ${quote(target.name)}, or pipe a message in.`);
  }
  if (flags.fromLine !== undefined && !isLines(sources[0] as string))
    throw usageError('--from-line is for JSON Lines. Add --lines.');
  // A misspelt name should not leave half of the files sent.
  for (const file of sources) if (file !== '-') await checkFile(file);
  const client = clientOf(flags);
  // Checked first, so that a wrong address, token or destination is reported without waiting for piped input, and is
  // not blamed on the first message.
  await target.check?.(client);

  const isOneOfSeveral = sources.length > 1;
  const remedy = (line: number): string => {
    if (!isOneOfSeveral) return `use --from-line ${line}`;
    // A file that is sent alone gets other keys, so lines that were accepted without a receipt would be sent twice.
    return flags.idempotencyKey
      ? 'run the same command again'
      : `start with this file and use --from-line ${line}`;
  };
  const awaited: Accepted[] = [];
  for (const [index, file] of sources.entries()) {
    const name = file === '-' ? 'stdin' : file;
    const contentType = flags.contentType ?? (isLines(file) ? 'application/json' : undefined);
    const source: Source = {
      name,
      input: file === '-' ? process.stdin : createReadStream(file, { highWaterMark: READ_BYTES }),
      async send(pieces) {
        const receipts = await target.accept(
          client,
          pieces.map(({ bytes, line }) => ({
            body: new RawBody(bytes, contentType),
            ...optionsOf(flags, isOneOfSeveral ? name : undefined, line),
          })),
        );
        if (receipts.length === 0)
          printError(`${name}: no subscriber of ${quote(target.name)} takes the message.`);
        else if (flags.wait) awaited.push(...receipts);
        else if (flags.json) await print(receipts.map(jsonLine).join('\n'));
        else if (!isLines(file)) await print(receipts.map(describeReceipt).join('\n'));
        return receipts;
      },
    };
    const fromLine = index === 0 ? flags.fromLine : undefined;
    await (isLines(file)
      ? sendLines(source, { fromLine, remedy, isQuiet: flags.json, batchSize: target.batchSize })
      : sendWhole(source));
  }
  for (const receipt of awaited) await printReply(client, receipt, flags);
}

async function checkFile(file: string): Promise<void> {
  const found = await stat(file).catch((error) => {
    if (codeOf(error) !== 'ENOENT' && codeOf(error) !== 'ENAMETOOLONG') throw error;
    const remedy = /^\s*[{[<]/.test(file) ? ' To send this text, pipe it in.' : '';
    throw usageError(`There is no file ${quote(file, 300)}.${remedy}`);
  });
  if (found.isDirectory()) throw usageError(`${quote(file, 300)} is a folder. Name the files in it.`);
}

/** The file's name and the line number are added to the idempotency key, to make it unique to each message. */
function optionsOf(flags: SendFlags, name: string | undefined, line: number | undefined): SendOptions {
  const { entity, version, partial, at, delay: delayMs, expires: expiresAt, header: headers } = flags;
  const idempotencyKey = flags.idempotencyKey && [flags.idempotencyKey, name, line].filter(Boolean).join(':');
  return { entity, version, partial, idempotencyKey, at, delayMs, expiresAt, headers };
}

async function printReply(
  client: Client,
  { id, duplicate, destination }: Accepted,
  { json }: SendFlags,
): Promise<void> {
  const message = await client.settled(id);
  const { state, fault, reply } = message;
  const text = reply?.text();
  await print(
    json
      ? jsonLine({ id, state, duplicate, destination, fault, reply: reply && { status: reply.status, text } })
      : describeReceipt({ id, state, duplicate, destination }) + (text ? `\n${block(text)}` : ''),
  );
  if (state === 'delivered') return;
  printError(new DeliveryError(message).message);
  process.exitCode = EXIT.notDelivered;
}
