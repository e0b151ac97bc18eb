import { type MachineName, machines, toConfig, toMermaid, toSvg } from '../../machines/index.js';
import { usageError } from './exit.js';
import { print } from './terminal.js';

export async function printMachines(
  name: MachineName | undefined,
  { format }: { format: 'mermaid' | 'svg' | 'json' },
): Promise<void> {
  await print((name ? formatOne(name, format) : formatAll(format)).trimEnd());
}

function formatOne(name: MachineName, format: string): string {
  if (format === 'json') return JSON.stringify(toConfig(machines[name]), null, 2);
  return format === 'svg' ? toSvg(machines[name]) : toMermaid(machines[name]);
}

function formatAll(format: string): string {
  const entries = Object.entries(machines);
  if (format === 'svg')
    throw usageError('An SVG holds one machine. Name it: message, sequencer or destination.');
  if (format === 'mermaid')
    return entries.map(([name, machine]) => `%% ${name}\n${toMermaid(machine)}`).join('\n');
  return JSON.stringify(
    Object.fromEntries(entries.map(([name, machine]) => [name, toConfig(machine)])),
    null,
    2,
  );
}
