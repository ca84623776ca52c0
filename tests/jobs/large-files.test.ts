import { truncateSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { sourcesIn } from '../../src/config/yaml-source.ts';
import { testJob } from '../support/jobs.ts';

test('a queue that is too large to read is refused by its size', async () => {
  const job = await testJob({ queue: 'q.txt', command: 'true' }, { work: { 'q.txt': '' } });
  truncateSync(join(job.folder, 'q.txt'), 3 * 1024 ** 3);
  expect((await job.run()).stages.ran.detail).toContain('over the limit of 16 MiB');
});

test('an oversized notepad file is refused before it is parsed', async () => {
  const job = await testJob({ command: 'yes "]" | head -c 200000 > "$ERRAND_NOTEPAD_FILE"' });
  expect((await job.run()).stages.ran.detail).toContain('over its limit of 16000 characters');
});

test('each job in a file of several keeps its own line numbers', () => {
  expect(sourcesIn('name: a\n---\nname: b\nprompt: x\n', 'jobs.yaml')[1].lineOf(['prompt'])).toBe(4);
  expect(() => sourcesIn('name: a\n---\nname: b\nname: c\n', 'jobs.yaml')).toThrow('jobs.yaml:4:');
});

test.each([{ file: { path: 'big.csv', contains: 'x' } }, { covers: { file: 'big.csv', column: 'date' } }])(
  'a file that is too large for %j is refused by its size',
  async (probe) => {
    const job = await testJob({ command: 'echo done', check: [probe] }, { work: { 'big.csv': '' } });
    truncateSync(join(job.folder, 'big.csv'), 64 * 1024 ** 2 + 1);
    expect((await job.run()).stages.checked.detail).toContain('big.csv is over 64 MiB');
  },
);
