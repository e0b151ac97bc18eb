import { postgres } from 'lastword/postgres';
import { open as openLastword } from './lastword.js';

export const open = (trial) =>
  openLastword(trial, { store: postgres({ url: trial.store }), deliver: !trial.sendOnly });
