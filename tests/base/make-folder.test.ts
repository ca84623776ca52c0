import { statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { makeFolder } from '../../src/base/make-folder.ts';
import { errandHome } from '../support/cli.ts';
import { scratch } from '../support/scratch.ts';

test('missing parents are made with the mode, a folder may exist, and a file may not', () => {
  const folder = scratch({ file: '' });
  makeFolder(join(folder, 'a/b'), 0o700);
  makeFolder(join(folder, 'a/b'));
  expect(['a', 'a/b'].map((path) => statSync(join(folder, path)).mode & 0o777)).toEqual([0o700, 0o700]);
  expect(() => makeFolder(join(folder, 'file'))).toThrow('EEXIST');
});

test('a backup to a folder that cannot be made is refused', async () => {
  expect(await errandHome().run(['backup', '/proc/no-such-folder/errand.db'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('Cannot write in /proc/no-such-folder'),
  });
});

test('a home that cannot be made is refused', async () => {
  expect(await errandHome().run(['status'], { env: { ERRAND_HOME: '/proc/no-such-folder' } })).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/Cannot make the folder \/proc\/no-such-folder[\s\S]*ERRAND_HOME/),
  });
});
