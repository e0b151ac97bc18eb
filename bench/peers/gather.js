/**
 * Makes a `send` out of a peer's bulk call: the sends of one turn of the event loop share a commit, as they do in
 * Lastword. The peers do not come with this, so it flatters them beside what most of their users would write.
 * It also puts their deliveries into requests of `max`.
 */
export function gathering(sendMany, max = Number.POSITIVE_INFINITY) {
  let open;
  return (body) => {
    if (!open || open.bodies.length === max) {
      const batch = { bodies: [] };
      batch.done = new Promise(setImmediate).then(() => {
        if (open === batch) open = undefined;
        return sendMany(batch.bodies);
      });
      open = batch;
    }
    open.bodies.push(body);
    return open.done;
  };
}
