import { type Command, Option } from 'commander';
import { faultKinds, messageStates } from '../../machines/message.js';
import { states, timeFromNow } from './arguments.js';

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
