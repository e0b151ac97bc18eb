import type { Engine, EngineListener } from '../engine/engine.js';

/** The pause after each table. Most are 2 MiB, so this verifies about 20 MiB a second. */
const PAUSE_MS = 100;

/** Verifies, a table at a time, what opening had no time for. Damage stops the engine. */
export class StoreVerifier implements EngineListener {
  readonly #engine: Engine;
  #cancelTimer: (() => void) | undefined;

  constructor(engine: Engine) {
    this.#engine = engine;
    void this.#step();
  }

  stopped(): void {
    this.#cancelTimer?.();
  }

  restarted(): void {
    void this.#step();
  }

  async #step(): Promise<void> {
    const engine = this.#engine;
    // A step fails only when the engine has stopped, and the engine reports that itself.
    const isMoreLeft = await engine.read((store) => store.verifyMore()).catch(() => false);
    if (isMoreLeft) this.#cancelTimer = engine.clock.setTimer(PAUSE_MS, () => this.#step(), true);
  }
}
