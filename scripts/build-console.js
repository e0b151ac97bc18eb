// Bundles the console. Its charts are laid out here, from the built machines, so that the page needs neither
// XState nor the layout library.
import { build } from 'esbuild';
import { graphOf } from '../dist/machines/diagram/graph.js';
import { layOut } from '../dist/machines/diagram/layout.js';
import { machines } from '../dist/machines/index.js';

const charts = Object.entries(machines).map(([name, machine]) => {
  const graph = graphOf(machine);
  return [name, { ...graph, ...layOut(graph) }];
});

await build({
  entryPoints: ['main.tsx', 'style.css', 'index.html', 'icon.svg'].map((file) => `src/console/${file}`),
  outdir: 'dist/console',
  bundle: true,
  minify: true,
  format: 'esm',
  loader: { '.html': 'copy', '.svg': 'copy' },
  define: { LAID_OUT_CHARTS: JSON.stringify(Object.fromEntries(charts)) },
  // A browser has a WebSocket of its own.
  external: ['ws'],
  logLevel: 'warning',
});
