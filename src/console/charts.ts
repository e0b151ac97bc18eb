import type { Drawing } from '../../machines/diagram/geometry.js';
import type { Graph } from '../../machines/diagram/graph.js';
import type { MachineName } from '../../machines/index.js';

/** Filled in by the build, from the XState definitions. */
declare const LAID_OUT_CHARTS: Record<MachineName, Omit<Graph, keyof Drawing> & Drawing>;

export const charts = LAID_OUT_CHARTS;
