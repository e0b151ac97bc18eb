import type { Environment } from '../engine/engine.js';
import type { TopicInfo } from '../model/topology.js';

export function describeTopics({ topics }: Environment): TopicInfo[] {
  return [...topics].map(([topic, { to }]) => {
    if (typeof to === 'function') return { name: topic };
    const subscribers = Object.entries(to).map(([name, { when, map }]) => ({
      name,
      hasWhen: when !== undefined,
      hasMap: map !== undefined,
    }));
    return { name: topic, subscribers };
  });
}
