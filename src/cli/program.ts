import { createRequire } from 'node:module';
import { Argument, Command, Option } from 'commander';
import { healths } from '../model/health.js';
import { port, wholeNumber } from './arguments.js';
import { CONFIG_HELP, COPY_HELP, EXIT_HELP, SEND_HELP } from './help.js';
import { hidePasswords, refuseStrayUrl } from './passwords.js';
import {
  byAge,
  byEntity,
  byFault,
  stateOption,
  withConnection,
  withMessageOptions,
} from './shared-options.js';

// This file only declares the commands. Each command's code loads when it is run, so that `--help` is quick.

const sending = () => import('./send.js');
const inspecting = () => import('./inspect.js');
const checkingHealth = () => import('./health.js');
const operating = () => import('./operate.js');

export function program(): Command {
  const { version } = createRequire(import.meta.url)('lastword/package.json');
  const root = new Command('lastword')
    .description('Durable, latest-wins delivery to HTTP and SOAP services.')
    .version(version)
    // Without this, `send --version 3` would print the version of Lastword.
    .enablePositionalOptions()
    .addHelpText('after', EXIT_HELP)
    .configureOutput({ outputError: (text, write) => write(hidePasswords(text)) })
    .hook('preAction', (_root, command) => refuseStrayUrl(command))
    .exitOverride();

  const remote = (usage: string, description: string): Command =>
    withConnection(root.command(usage).description(description));

  root
    .command('init')
    .description('write a config file into this folder, with a mock receiver to try it on')
    .action(async () => (await import('./init.js')).init());

  root
    .command('serve')
    .description('run a broker and its server from a config file')
    .option('-c, --config <file>', 'an ES module (default: lastword.config.mjs, or .js)')
    .option('--port <port>', 'overrides the config file; 0 is any free port (default: 7447)', port)
    .option('--host <host>', 'overrides the config file (default: 127.0.0.1)')
    .option('--database <url>', "PostgreSQL in place of the config file's path: a URL, or env:NAME")
    .option('--schema <name>', 'with a database URL (default: lastword)')
    .option('--json', 'log JSON, one value a line')
    .addHelpText('after', CONFIG_HELP)
    .action(async (flags) => (await import('./serve.js')).serve(flags));

  withMessageOptions(
    remote(
      'send <destination> [files...]',
      'send each file as a message; without files, or for "-", standard input',
    ),
  )
    .addHelpText('after', SEND_HELP)
    .action(async (destination, files, flags) => (await sending()).send(destination, files, flags));

  withMessageOptions(
    remote('publish <topic> [files...]', "the same for each of a topic's subscribers"),
  ).action(async (topic, files, flags) => (await sending()).publish(topic, files, flags));

  byEntity(remote('tail', 'print transitions as they happen'))
    .option('--id <id>', 'only this message')
    .addOption(stateOption('only those into these states'))
    .option('-a, --after <seq>', 'start after this transition; 0 is the beginning', wholeNumber)
    .option('-n, --count <number>', 'stop after this many', wholeNumber)
    .action(async (flags) => (await inspecting()).tail(flags));

  byFault(remote('ls', 'list messages, newest first'))
    .addOption(stateOption('only in these states'))
    .option('-n, --limit <number>', 'how many; 0 for all', wholeNumber, 50)
    .option('--topic <name>', 'only those that were published to this topic')
    .option('--oldest', 'oldest first')
    .action(async (flags) => (await inspecting()).ls(flags));

  remote('show <id>', 'show a message, why it waits, and its attempts as a timeline').action(
    async (id, flags) => (await inspecting()).show(id, flags),
  );

  remote('faults', 'count the dead letters by destination, kind, code and reason')
    .option('-d, --destination <name>', 'only this destination, group or member')
    .action(async (flags) => (await inspecting()).faults(flags));

  remote('stats', "show each destination's health, counts and last failure").action(async (flags) =>
    (await checkingHealth()).stats(flags),
  );

  remote('members <group>', "show the health and counts of a group's members")
    .option('--prefix <text>', 'only those whose keys begin like this')
    .addOption(new Option('--health <health>', 'only those with this health').choices(healths))
    .option('--stuck', 'only those that are stuck as a whole')
    .option('-n, --limit <number>', 'how many; 0 for all', wholeNumber, 50)
    .action(async (group, flags) => (await checkingHealth()).members(group, flags));

  remote('batches <destination>', "show a destination's batch limits, and the batches in flight").action(
    async (name, flags) => (await import('./topology.js')).batches(name, flags),
  );

  remote('topics', 'list the topics and their subscribers').action(async (flags) =>
    (await import('./topology.js')).topics(flags),
  );

  remote('cluster', 'list the replicas, and who owns each partition').action(async (flags) =>
    (await import('./topology.js')).cluster(flags),
  );

  remote('stuck', 'list the destinations and entities whose changes have not arrived in time')
    .option('-n, --limit <number>', 'how many of each destination', wholeNumber, 20)
    .action(async (flags) => (await checkingHealth()).stuck(flags));

  remote('schedules', "show each schedule's last and next run").action(async (flags) =>
    (await inspecting()).schedules(flags),
  );

  remote('run-schedule <name>', 'send a run of a schedule now').action(async (name, flags) =>
    (await operating()).runSchedule(name, flags),
  );

  byFault(remote('redrive [ids...]', 'give faulted messages a fresh set of attempts, by id or by filter'))
    .option('--all', 'every faulted message')
    .option('--new-key', 'renew the wire key even if an attempt may have been applied')
    .action(async (ids, flags) => (await operating()).command('redrive', ids, flags));

  byAge(byEntity(remote('replay [ids...]', 'send delivered messages again as new ones, by id or by filter')))
    .option('--all', 'every delivered message that is still current')
    .action(async (ids, flags) => (await operating()).command('replay', ids, flags));

  byFault(remote('cancel [ids...]', 'withdraw messages by id, or faulted ones by filter'))
    .addOption(stateOption('a filter takes these states instead of faulted'))
    .option('--all', 'every faulted message, or every one in --state')
    .action(async (ids, flags) => (await operating()).command('cancel', ids, flags));

  byAge(
    byEntity(
      remote(
        'retry-now [ids...]',
        "end backoffs, Retry-After holds and the breaker's wait, by id or by filter",
      ),
    ),
  )
    .addOption(stateOption('a filter takes these states instead of pending and retrying'))
    .option('--all', 'every destination')
    .action(async (ids, flags) => (await operating()).retryNow(ids, flags));

  remote('pause <destination>', 'start no more attempts; messages are still accepted').action(
    async (name, flags) => (await operating()).toggle('pause', name, flags),
  );

  remote('resume <destination>', 'carry on after a pause, or close an open breaker').action(
    async (name, flags) => (await operating()).toggle('resume', name, flags),
  );

  remote(
    'reload <member>',
    "have a group's resolve asked again for a member, or for all of a group's",
  ).action(async (name, flags) => (await operating()).reload(name, flags));

  root
    .command('wsdl <file> [operation]')
    .description('list the operations of a WSDL 1.1 file or URL, or print a sample object for one')
    .option('--types', "print the TypeScript types of the operation's request and reply")
    .option('--port <name>', 'the port whose operation is meant')
    .option('--json', 'print JSON, one value a line')
    .action(async (file, operation, flags) => (await import('./wsdl.js')).wsdl(file, operation, flags));

  remote(
    'backup <folder>',
    "write a consistent copy of the store into a new folder on the broker's machine",
  ).action(async (folder, flags) => (await import('./maintenance.js')).backup(folder, flags));

  root
    .command('check <store>')
    .description('read all of a store that no broker has open, and list what is damaged')
    .option('--salvage <folder>', 'also copy what is intact into this new folder')
    .option('--json', 'print JSON')
    .action(async (store, flags) => (await import('./maintenance.js')).check(store, flags));

  root
    .command('copy <from> <to>')
    .description('move a store that no broker has open between a folder and PostgreSQL, either way')
    .option('--schema <name>', "the database's schema (default: lastword)")
    .option('--json', 'print JSON')
    .addHelpText('after', COPY_HELP)
    .action(async (from, to, flags) => (await import('./copy.js')).copy(from, to, flags));

  root
    .command('schema')
    .description('print the SQL that makes or migrates a store in PostgreSQL')
    .option('--schema <name>', 'the schema that holds the store (default: lastword)')
    .action(async (flags) => (await import('./schema.js')).printSchema(flags));

  root
    .command('machines')
    .description('print the state machines, as diagrams or as XState configs')
    .addArgument(
      new Argument('[name]', 'by default all three').choices(['message', 'sequencer', 'destination']),
    )
    .addOption(new Option('-f, --format <format>').choices(['mermaid', 'svg', 'json']).default('mermaid'))
    .action(async (name, flags) => (await import('./machines.js')).printMachines(name, flags));

  root
    .command('demo')
    .description('watch sales orders reach a CRM through outages, in the console')
    .option('--port <port>', "the console's port (default: any that is free)", port)
    .option('--check', "stop after a burst of traffic, and check the CRM's final state")
    .action(async (flags) => (await import('./demo/demo.js')).demo(flags));

  return root;
}
