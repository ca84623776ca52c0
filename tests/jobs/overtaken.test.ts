import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { serve } from '../support/http.ts';
import { testJob } from '../support/jobs.ts';

/** The run for the event "old" is refused, as a file stands where its folder should be. Then "new" is delivered. */
async function overtaken(file, definition = {}) {
  const job = await testJob({ command: 'echo {{run.key}}', deliver: [{ file }], ...definition }, { work: { out: '' } });
  const report = async (id) => job.finish((await job.jobs.trigger('job', { id })).run.id);
  const old = await report('old');
  rmSync(join(job.folder, 'out'));
  const newer = await report('new');
  expect([old.outcome, newer.outcome]).toEqual(['failed', 'done']);
  return { ...job, old, newer, read: (path) => readFileSync(join(job.folder, path), 'utf8').trim() };
}

test.each([
  ['skip', 'resolved', 'job:new', { path: 'out/report.txt' }],
  ['retry', 'done', 'job:old', { path: 'out/report.txt' }],
  ['skip', 'resolved', 'job:new', { folder: 'out' }],
])('an older run stops before it replaces a newer file, until --%s', async (action, outcome, content, file) => {
  const { run, resolve, old, newer, read } = await overtaken(file, { save_reply_as: 'report.txt' });
  await run();
  expect([await run(), read('out/report.txt')]).toMatchObject([
    { run: old.run, outcome: 'needs_attention', stages: { delivered: { detail: expect.stringContaining(newer.run) } } },
    'job:new',
  ]);
  expect([(await resolve(old.run, action)).outcome, read('out/report.txt')]).toEqual([outcome, content]);
});

test('an older run with a file of its own goes on', async () => {
  const { run, read } = await overtaken({ path: 'out/{{run.key}}' });
  expect([(await run()).outcome, read('out/job:old')]).toEqual(['done', 'job:old']);
});

test.each([
  ['PUT', 'needs_attention', 2],
  ['POST', 'done', 3],
])('an older run that would %s to the address of a newer one is %s', async (method, outcome, requests) => {
  const site = await serve(() => ({ status: site.requests.length === 1 ? 403 : 200, text: '' }));
  const job = await testJob({ command: 'echo {{run.key}}', deliver: [{ http: { method, url: site.url } }] });
  for (const id of ['old', 'new']) await job.finish((await job.jobs.trigger('job', { id })).run.id);
  expect([(await job.run()).outcome, site.requests.length]).toEqual([outcome, requests]);
});
