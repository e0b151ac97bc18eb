import { type Command, Option } from 'commander';
import { faultKinds, messageStates } from '../../machines/message.js';
import { duration, header, states, timeFromNow, wholeNumber } from './arguments.js';

// The options that several commands take.

export function withConnection(command: Command): Command {
  const url = new Option('--url <url>', "the broker's address");
  const token = new Option('--token <token>', 'its token; the variable keeps it out of the process list');
  return command
    .optionsGroup('Connection and output:')
    .addOption(url.env('LASTWORD_URL').default('http://127.0.0.1:7447'))
    .addOption(token.env('LASTWORD_TOKEN'))
    .option('--json', 'print JSON, one value a line')
    .optionsGroup('Options:');
}

export function byEntity(command: Command): Command {
  return command
    .option('-d, --destination <name>', 'only this destination')
    .option('-e, --entity <key>', 'only this entity');
}

export function byFault(command: Command): Command {
  const byCause = byEntity(command)
    .addOption(new Option('--kind <kind>', 'only this kind of fault').choices(faultKinds))
    .option('--code <code>', 'only faults with this code, such as "HTTP 422"')
    .option('--reason <reason>', 'only faults with this reason, as "lastword faults" prints it');
  return byAge(byCause);
}

export function byAge(command: Command): Command {
  return command
    .option('--since <time>', 'accepted from this time, or this long ago, such as 2h', timeFromNow(-1))
    .option('--until <time>', 'accepted before this time, or this long ago', timeFromNow(-1));
}

export function stateOption(description: string): Option {
  return new Option('-s, --state <states>', `${description}: ${messageStates.join(', ')}`).argParser(states);
}

export function withMessageOptions(command: Command): Command {
  return command
    .option('-l, --lines', 'each line is a JSON message (the default for .jsonl and .ndjson files)')
    .option('--from-line <number>', 'with JSON Lines, start the first file at this line', wholeNumber)
    .option('-e, --entity <key>', 'instead of the selector')
    .option('-v, --version <version>', 'instead of the selector')
    .option('--partial', 'the messages are patches')
    .option(
      '-k, --idempotency-key <key>',
      "makes it safe to run again; with several messages, each one's place is added",
    )
    .option('--delay <duration>', 'not before this long from now, such as 30s or 2h', duration)
    .option('--at <time>', 'not before this time (ISO 8601 with an offset)', timeFromNow(1))
    .option('--expires <time>', 'no attempt after this time, or this long from now', timeFromNow(1))
    .option('-t, --content-type <type>', 'by default JSON and XML are recognised')
    .option('-H, --header <header>', '"Name: value", sent with every attempt; repeatable', header)
    .option('-w, --wait', 'wait until they have settled, and print the replies');
}
