import type { AnyStateMachine } from 'xstate';
import { type Box, LABEL, lineY, rectOf } from './geometry.js';
import { graphOf } from './graph.js';
import { layOut } from './layout.js';

/** The machine's XState config, as plain JSON. Guards and actions are named in it, not implemented. */
export function toConfig(machine: AnyStateMachine): Record<string, unknown> {
  return JSON.parse(JSON.stringify(machine.config));
}

export function toMermaid(machine: AnyStateMachine): string {
  const { states, edges } = graphOf(machine);
  const named = (kind: string): string[] =>
    states.filter((state) => state.kind === kind).map(({ name }) => name);
  const lines = [
    'direction LR',
    ...named('choice').map((name) => `state ${name} <<choice>>`),
    ...named('initial').map((name) => `[*] --> ${name}`),
    ...edges.map(({ from, to, labels }) => `${from} --> ${to}: ${labels.join(', ')}`),
    ...named('final').map((name) => `${name} --> [*]`),
  ];
  return `stateDiagram-v2\n${lines.map((line) => `  ${line}\n`).join('')}`;
}

const STYLE = `
  svg { --paper: #fff; --ink: #1c2130; --line: #8a93a6; --box: #f3f5f9 }
  @media (prefers-color-scheme: dark) { svg { --paper: #0d1117; --ink: #e4e8f1; --line: #76809a; --box: #1a202c } }
  text { fill: var(--ink, #1c2130); text-anchor: middle; font: ${LABEL.fontSize}px ui-monospace, Menlo, Consolas, monospace }
  .paper { fill: var(--paper, #fff) }
  .edge { fill: none; stroke: var(--line, #8a93a6) }
  marker path { fill: var(--line, #8a93a6) }
  .state rect { fill: var(--box, #f3f5f9); stroke: var(--line, #8a93a6) }
  .state text { font: 600 14px system-ui, sans-serif }
  .initial rect { stroke: var(--ink, #1c2130); stroke-width: 2 }
  .final rect { stroke-width: 4 }
  .choice rect { stroke-dasharray: 4 3 }
`;

/** A standalone SVG that follows the reader's light or dark theme. */
export function toSvg(machine: AnyStateMachine): string {
  const graph = graphOf(machine);
  const { width, height, states, edges } = layOut(graph);
  const lines = [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${width} ${height}" width="${width}" height="${height}" role="img">`,
    `<title>${escaped(graph.description)}</title>`,
    `<style>${STYLE}</style>`,
    '<marker id="arrow" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="8" markerHeight="8" orient="auto"><path d="M0,0L8,4L0,8z"/></marker>',
    '<rect class="paper" width="100%" height="100%"/>',
    ...edges.map(({ path }) => `<path class="edge" d="${path}" marker-end="url(#arrow)"/>`),
    ...edges.map(({ label, labels, rules }) => {
      const texts = labels.map(
        (text, index) =>
          `<text x="${label.x}" y="${lineY(label, index, labels.length)}">${escaped(text)}</text>`,
      );
      return `<g><title>${escaped(rules.join('; '))}</title><rect class="paper" ${corners(label)}/>${texts.join('')}</g>`;
    }),
    ...states.map(({ name, description, kind, ...box }) => {
      const shape = `<rect ${corners(box)} rx="${kind === 'choice' ? 24 : 10}"/>`;
      return `<g class="state ${kind}"><title>${escaped(description)}</title>${shape}<text x="${box.x}" y="${box.y + 5}">${escaped(name)}</text></g>`;
    }),
    '</svg>',
  ];
  return `${lines.join('\n')}\n`;
}

function corners(box: Box): string {
  const { x, y, width, height } = rectOf(box);
  return `x="${x}" y="${y}" width="${width}" height="${height}"`;
}

function escaped(text: string): string {
  return text.replaceAll('&', '&amp;').replaceAll('<', '&lt;');
}
