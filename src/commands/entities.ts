import { assertConfigured } from '../engine/engine.js';
import * as inputs from '../engine/inputs/entities.js';
import type { Operation } from '../engine/operation.js';
import type { EntityKey } from '../store/records.js';

export const forget: Operation<EntityKey, void> = {
  name: 'forget',
  async run(engine, { destination, entity }) {
    // A stand-in that lacks the destination leaves its messages in the intake, and a forget must not pass them.
    if (engine.placement) assertConfigured(engine.environment, destination);
    await engine.submit(inputs.forget(destination, entity));
  },
};
