import * as inputs from '../engine/inputs/entities.js';
import type { Operation } from '../engine/operation.js';
import type { EntityKey } from '../store/records.js';

export const forget: Operation<EntityKey, void> = {
  name: 'forget',
  run: (engine, { destination, entity }) => engine.submit(inputs.forget(destination, entity)),
};
