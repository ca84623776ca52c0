import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Neighbours } from '../../src/store/sqlite/neighbours.ts';
import { scratch } from '../support/scratch.ts';

function listening(folder) {
  const heard = vi.fn();
  const neighbours = new Neighbours(folder, heard);
  onTestFinished(() => neighbours.close());
  neighbours.listen();
  return heard;
}

test('one that rings and closes at once is heard, and leaves no file', async () => {
  const folder = scratch();
  const heard = listening(folder);
  const brief = new Neighbours(folder, () => {});
  brief.ring();
  brief.close();
  await expect.poll(() => heard).toHaveBeenCalled();
  expect(readdirSync(folder)).toEqual([]);
});

test('each ring is heard, also after a newcomer has swept the bell away', async () => {
  const folder = scratch();
  const ringer = new Neighbours(folder, () => {});
  onTestFinished(() => ringer.close());
  for (let newcomers = 0; newcomers < 2; newcomers++) {
    const heard = listening(folder);
    for (let rings = 0; rings < 2; rings++) {
      heard.mockClear();
      ringer.ring();
      await expect.poll(() => heard).toHaveBeenCalled();
    }
  }
});

test('one that cannot watch looks by itself', async () => {
  const heard = listening(join(scratch(), 'missing'));
  await expect.poll(() => heard).toHaveBeenCalled();
});
