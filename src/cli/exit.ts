export const EXIT = { ok: 0, failed: 1, usage: 2, unreachable: 3, notDelivered: 4 } as const;
