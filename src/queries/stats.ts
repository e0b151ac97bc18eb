import type { Engine } from '../engine/engine.js';
import type { Health } from '../model/health.js';
import type { DestinationStats } from '../model/message.js';
import type { DestinationStatus } from '../store/store.js';

export async function stats(engine: Engine): Promise<Record<string, DestinationStats>> {
  const all = await statuses(engine);
  return Object.fromEntries(all.map((status) => [status.record.name, statsOf(engine, status)]));
}

export async function statuses(engine: Engine): Promise<DestinationStatus[]> {
  await engine.flush();
  return engine.readEvenIfClosing((store) => store.statuses());
}

export function statsOf(engine: Engine, status: DestinationStatus): DestinationStats {
  const { record, counts, state, waitingSince, blockedEntities, stuckEntities } = status;
  const own = engine.destination(record.name);
  const isDelivered = own.isDelivered && !record.isUnknown;
  const needsEndpoint =
    own.needsEndpoint && (own.name === record.name || record.settings?.callback !== undefined);
  const now = engine.steady.now();
  const heldUntil = record.retryAfter > now ? engine.steady.toWall(record.retryAfter) : undefined;
  return {
    ...counts,
    health: healthOf(status, heldUntil !== undefined || needsEndpoint || !isDelivered),
    lastFailure: record.lastFailure && { ...record.lastFailure },
    lastSuccessAt: record.lastSuccessAt,
    oldestWaitingMs: Math.max(0, now - (waitingSince ?? now)),
    stuckSince: record.stuckSince,
    stuckEntities,
    state,
    blockedEntities,
    configured: own.isConfigured ? !record.isUnknown : isDelivered,
    needsEndpoint: needsEndpoint || undefined,
    heldUntil,
    ...(status.members && { members: { ...status.members } }),
  };
}

function healthOf({ record, waitingSince }: DestinationStatus, isHeld: boolean): Health {
  if (record.paused) return 'paused';
  if (isHeld) return 'held';
  return record.failing && waitingSince !== undefined ? 'failing' : 'ok';
}
