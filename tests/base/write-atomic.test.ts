import { chmodSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { writeAtomic } from '../../src/base/write-atomic.ts';
import { scratch } from '../support/scratch.ts';

test('a file keeps its mode whatever the umask, and a new file obeys the umask', () => {
  const folder = scratch({ shared: 'old' });
  const [shared, fresh] = [join(folder, 'shared'), join(folder, 'new/fresh')];
  chmodSync(shared, 0o775);
  const umask = process.umask(0o077);
  onTestFinished(() => void process.umask(umask));
  for (const path of [shared, fresh]) writeAtomic(path, 'new');
  expect([shared, fresh].map((path) => [readFileSync(path, 'utf8'), statSync(path).mode & 0o777])).toEqual([
    ['new', 0o775],
    ['new', 0o600],
  ]);
});

test('a folder that cannot be made is an error', () => {
  expect(() => writeAtomic('/proc/no-such-folder/file', '')).toThrow(/no-such-folder/);
});
