import type { AnyStateMachine, AnyStateNode, AnyTransitionDefinition } from 'xstate';

export interface StateShape {
  name: string;
  description: string;
  kind: 'initial' | 'plain' | 'choice' | 'final';
}

/** All the transitions from one state to another, drawn as one line. */
export interface EdgeShape {
  from: string;
  to: string;
  /** The event of each transition, or its guard if it leaves a choice. */
  labels: string[];
  /** Each transition in full: `event [guard] / actions`. */
  rules: string[];
}

export interface Graph {
  id: string;
  description: string;
  states: StateShape[];
  edges: EdgeShape[];
  /** The transitions that change no state, in full. */
  internal: string[];
}

/** Reads the states and edges to draw from a machine's definition. */
export function graphOf({ id, root }: AnyStateMachine): Graph {
  const nodes: AnyStateNode[] = Object.values(root.states);
  const edges = new Map<string, EdgeShape>();
  const internal: string[] = [];

  for (const node of [root, ...nodes]) {
    for (const transition of [...[...node.transitions.values()].flat(), ...(node.always ?? [])]) {
      const to = transition.target?.[0]?.key;
      if (to === undefined || to === node.key) {
        internal.push(`${node === root ? 'any state' : node.key}: ${ruleOf(transition)}`);
        continue;
      }
      const edge: EdgeShape = edges.get(`${node.key} ${to}`) ?? { from: node.key, to, labels: [], rules: [] };
      const label = transition.eventType || `[${transition.guard ?? 'else'}]`;
      if (!edge.labels.includes(label)) edge.labels.push(label);
      edge.rules.push(ruleOf(transition));
      edges.set(`${node.key} ${to}`, edge);
    }
  }
  const states = nodes.map((node) => ({
    name: node.key,
    description: node.description ?? '',
    kind: kindOf(node, root),
  }));
  return { id, description: root.description ?? '', states, edges: [...edges.values()], internal };
}

function kindOf(node: AnyStateNode, root: AnyStateNode): StateShape['kind'] {
  if (node.type === 'final') return 'final';
  if (node.always) return 'choice';
  return node.key === root.config.initial ? 'initial' : 'plain';
}

function ruleOf({ eventType, guard, actions }: AnyTransitionDefinition): string {
  const names = actions.map((action) => {
    const { type, params = {} } =
      typeof action === 'string' ? { type: action } : (action as { type: string; params?: object });
    return Object.keys(params).length > 0 ? `${type}(${Object.values(params).join(', ')})` : type;
  });
  return (
    [eventType, guard && `[${guard}]`, names.length > 0 && `/ ${names.join(', ')}`]
      .filter(Boolean)
      .join(' ') || 'else'
  );
}
