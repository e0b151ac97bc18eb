import type { AnyStateMachine } from 'xstate';
import { type Box, LABEL, lineY, rectOf } from './geometry.js';
import { graphOf } from './graph.js';
import { layOut } from './layout.js';
import { TONES } from './message-plan.js';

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
  .edge.main { stroke: var(--ink, #1c2130); stroke-width: 2 }
  .edge.folded { stroke-dasharray: 3 3 }
  .folded { visibility: hidden }
  .state.main rect { fill: currentColor; fill-opacity: 0.16; stroke: currentColor }
  .state.main:not(.final) rect { stroke-width: 2 }
  ${TONES.map(([name, colour]) => `.tone-${name} { color: ${colour} }`).join(' ')}
`;

/** A standalone SVG that follows the reader's light or dark theme. */
export function toSvg(machine: AnyStateMachine): string {
  const graph = graphOf(machine);
  const { width, height, states, edges, stubs } = layOut(graph);
  const numberOf = (name: string): number => states.findIndex((state) => state.name === name);
  const classOf = ({ weight, from, to }: (typeof edges)[number]): string =>
    weight === 'folded' ? `folded of-${numberOf(from)} of-${numberOf(to)}` : weight;
  const isFolding = edges.some(({ weight }) => weight === 'folded');
  const unfolding = states.map((_, index) => `svg:has(#state-${index}:is(:hover, :focus)) .of-${index}`);
  const lines = [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${width} ${height}" width="${width}" height="${height}" role="img">`,
    `<title>${escaped(graph.description)}</title>`,
    `<style>${STYLE}${isFolding ? `  ${unfolding.join(', ')} { visibility: visible }\n` : ''}</style>`,
    '<marker id="arrow" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="9" markerHeight="9" markerUnits="userSpaceOnUse" orient="auto"><path d="M0,0L8,4L0,8z"/></marker>',
    '<rect class="paper" width="100%" height="100%"/>',
    ...stubs.map(({ path }) => arrow(path, 'plain')),
    ...edges.map((edge) => arrow(edge.path, classOf(edge))),
    ...stubs.map(({ label, text }) => `<g>${caption(label, [text])}</g>`),
    ...edges.map(
      (edge) =>
        `<g class="${classOf(edge)}"><title>${escaped(edge.rules.join('; '))}</title>${caption(edge.label, edge.labels)}</g>`,
    ),
    ...states.map(({ name, description, kind, weight, ...box }, index) => {
      const shape = `<rect ${corners(box)} rx="${kind === 'choice' ? 24 : 10}"/>`;
      const tone = weight === 'main' ? ` tone-${name}` : '';
      return `<g id="state-${index}" class="state ${kind} ${weight}${tone}"${isFolding ? ' tabindex="0"' : ''}><title>${escaped(description)}</title>${shape}<text x="${box.x}" y="${box.y + 5}">${escaped(name)}</text></g>`;
    }),
    '</svg>',
  ];
  return `${lines.join('\n')}\n`;
}

function arrow(path: string, classes: string): string {
  return `<path class="edge ${classes}" d="${path}" marker-end="url(#arrow)"/>`;
}

function caption(box: Box, lines: string[]): string {
  const texts = lines.map(
    (text, index) => `<text x="${box.x}" y="${lineY(box, index, lines.length)}">${escaped(text)}</text>`,
  );
  return `<rect class="paper" ${corners(box)}/>${texts.join('')}`;
}

function corners(box: Box): string {
  const { x, y, width, height } = rectOf(box);
  return `x="${x}" y="${y}" width="${width}" height="${height}"`;
}

function escaped(text: string): string {
  return text.replaceAll('&', '&amp;').replaceAll('<', '&lt;');
}
