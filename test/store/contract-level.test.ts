import { LevelStore } from '../../src/store/level/level-store.js';
import { tempFolder } from '../support/broker.js';
import { storeContract } from './contract.js';

storeContract('a store on LevelDB', () => {
  const path = tempFolder();
  return () => LevelStore.open(path);
});
