import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { open, tempFolder } from '../support/broker.js';
import { contentsOf } from './files.js';

function folderWith(file) {
  const path = tempFolder();
  writeFileSync(join(path, file), 'mine');
  return path;
}

test.each(['package.json', '20270101.log', '1.log', 'opening-hours', 'owner-list'])(
  'no store is made in a folder that holds %s, and the folder is left as it was',
  async (file) => {
    const path = folderWith(file);
    await expect(open({}, { path })).rejects.toMatchObject({
      code: 'invalid_option',
      message: expect.stringMatching(`"${file}". A store needs a folder of its own`),
    });
    expect(contentsOf(path)).toEqual({ [file]: 'mine' });
  },
);

test.each(['.gitkeep', 'lost+found'])('%s does not keep a store out', async (file) => {
  const path = folderWith(file);
  await (await open({}, { path })).close();
  expect(contentsOf(path)).toMatchObject({ [file]: 'mine', CURRENT: expect.any(String) });
});

test('a store still opens once a note has been put beside it', async () => {
  const path = tempFolder();
  await (await open({}, { path })).close();
  writeFileSync(join(path, 'notes.txt'), 'mine');
  expect(await (await open({}, { path })).stats()).toEqual({});
});
