import { existsSync, realpathSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { z } from 'zod';
import type { Config } from '../config.js';
import { codeOf, LastwordError, reasonOf } from '../model/errors.js';
import { callable, duration, folder, options, parseOptions } from '../model/options.js';
import { listenOptions } from '../server/options.js';

export const CONFIG_NAMES = ['lastword.config.mjs', 'lastword.config.js'] as const;

/** `openBroker` checks these options. The others are checked here, before the broker can deliver anything. */
const brokerOption = z.unknown().optional();
const configOptions = options({
  path: folder.optional(),
  store: brokerOption,
  deliver: brokerOption,
  destinations: brokerOption,
  topics: brokerOption,
  retentionMs: brokerOption,
  maxBacklog: brokerOption,
  callbackUrl: brokerOption,
  schedules: brokerOption,
  logger: brokerOption,
  listen: listenOptions.optional(),
  graceMs: duration.optional(),
  onStart: callable().optional(),
} satisfies Record<keyof Config, z.ZodType>);

export function findConfig(given: string | undefined): string {
  const file = given ?? CONFIG_NAMES.find((name) => existsSync(name)) ?? CONFIG_NAMES[0];
  if (existsSync(file)) return file;
  throw new LastwordError(
    'invalid_option',
    `There is no ${resolve(file)}. Name a config file with --config, or write one with "lastword init".`,
  );
}

export async function loadConfig(file: string): Promise<Config & Required<Pick<Config, 'listen'>>> {
  const { default: config } = await import(pathToFileURL(file).href).catch((error) => {
    const reason = reasonOf(error).replace(/\.?(\n.*)?$/s, '.');
    throw new LastwordError('invalid_option', `${placeOf(error, file)}: ${reason}${remedyFor(error, file)}`);
  });
  if (typeof config !== 'object' || config === null)
    throw new LastwordError(
      'invalid_option',
      `${file} has no object as its default export. "lastword serve --help" shows one.`,
    );
  try {
    parseOptions(configOptions, config, file);
  } catch (error) {
    throw new LastwordError('invalid_option', `${reasonOf(error)}${remedyFor(error, file)}`);
  }
  const { path, listen = {} } = config;
  return { ...config, listen, path: typeof path === 'string' && path ? resolve(dirname(file), path) : path };
}

/** Rewords an option error to name the config file, since the user never called `openBroker`. */
export function attributeToFile(file: string): (error: unknown) => never {
  return (error) => {
    if (codeOf(error) !== 'invalid_option') throw error;
    throw new LastwordError('invalid_option', `${file}: ${reasonOf(error).replace('openBroker(): ', '')}`);
  };
}

/** The file's name, with the line that threw if the error's stack has it. */
function placeOf(error: unknown, file: string): string {
  const stack = (error instanceof Error && error.stack) || '';
  const [line] = stack.split(`${pathToFileURL(realpathSync(file))}:`)[1]?.match(/^\d+/) ?? [];
  return line ? `${file}:${line}` : file;
}

function remedyFor(error: unknown, file: string): string {
  const reason = reasonOf(error);
  if (/(received|it is) undefined\.$/.test(reason)) return ' Is an environment variable not set?';
  const misplaced = Object.keys(listenOptions.shape).find((name) =>
    reason.startsWith(`${file}: unknown option "${name}"`),
  );
  if (misplaced) return ` Write it as listen: { ${misplaced}: … }.`;
  if (reason.includes("package 'lastword'")) return ' Install lastword in the folder of the config file.';
  if (codeOf(error) === 'ERR_UNKNOWN_FILE_EXTENSION')
    return ' Write it as .mjs, or run TypeScript on Node 22.18 or later.';
  if (reason.includes('in ES module scope')) return ' Use "import" and "export default".';
  if (!(error instanceof SyntaxError)) return '';
  if (/outside a module|token 'export'/.test(reason)) return ' Give it the extension .mjs.';
  // A failed import does not say where the mistake is.
  return reason.includes('requested module') ? '' : ` "node --check ${file}" shows the line.`;
}
