import { expect, test } from 'vitest';
import { sourceOf } from '../../src/jobs/jobs.ts';
import { cronjobTools } from '../../src/tools/cronjob.ts';
import { serve } from '../support/http.ts';
import { scratch } from '../support/scratch.ts';
import { testServices } from '../support/services.ts';

async function setUp(config = {}) {
  const { jobs, toolsets } = await testServices({
    files: { 'config.yaml': { cron: { preflight: false }, ...config } },
  });
  const [tool] = cronjobTools(jobs, toolsets);
  const chat = {
    platform: 'telegram',
    caller: 'telegram:5',
    grants: { paths: [scratch()] },
    metadata: { origin: { platform: 'telegram', chat: '5' } },
  };
  return { jobs, ask: async (input, turn = {}) => JSON.parse(await tool.run(input, { ...chat, ...turn })) };
}

const CREATE = { action: 'create', schedule: 'weekdays at 9am', prompt: 'Summarise the news' };

test('a job made by asking reports to that chat, and can be paused and removed by asking', async () => {
  const { ask, jobs } = await setUp();
  const { job_id } = (await ask(CREATE)).job;
  expect(await jobs.get(job_id)).toMatchObject({
    name: 'Summarise the news',
    origin: { chat: '5' },
    definition: { deliver: ['origin'], alert: ['origin'] },
  });
  expect((await ask({ action: 'pause', job_id })).job.state).toBe('paused');
  await ask({ action: 'remove', job_id });
  expect((await ask({ action: 'list' })).jobs).toEqual([]);
});

test('a job is no way to more rights than the chat has', async () => {
  const { ask, jobs } = await setUp({ platform_toolsets: { telegram: ['cronjob', 'web'] } });
  const { job_id } = (await ask(CREATE)).job;
  expect((await jobs.get(job_id)).definition.enabled_toolsets).not.toContain('terminal');
  await expect(ask({ ...CREATE, enabled_toolsets: ['terminal'] })).rejects.toThrow(
    'does not have the toolset terminal',
  );
  await expect(ask({ ...CREATE, workdir: scratch() })).rejects.toThrow('granted folders');
  await expect(ask({ ...CREATE, monitor: 'http://127.0.0.1/?k=${SECRET}' })).rejects.toThrow('VARIABLES');
});

test("an empty list of toolsets is held to the chat's too", async () => {
  const { ask, jobs } = await setUp({ platform_toolsets: { telegram: ['cronjob', 'web'] } });
  const { job_id } = (await ask({ ...CREATE, enabled_toolsets: [] })).job;
  const held = async () => new Set((await jobs.get(job_id)).definition.enabled_toolsets);
  expect(await held()).toEqual(new Set(['web', 'notepad', 'no_mcp']));
  await ask({ action: 'update', job_id, enabled_toolsets: [] });
  expect(await held()).toEqual(new Set(['web', 'notepad', 'no_mcp']));
});

test.each([
  { command: 'true' },
  { agent: 'researcher' },
  { save_reply_as: 'notes.md' },
  { queue: 'topics.txt' },
  { verify: ['true'] },
  { deliver: 'local, a2a:researcher' },
])('a chat cannot give a new prompt to a job with %j', async (reach) => {
  const { ask, jobs } = await setUp();
  await jobs.apply({ source: sourceOf({ name: 'theirs', prompt: 'Write', ...reach }), folder: scratch() });
  await expect(ask({ action: 'update', job_id: 'theirs', prompt: 'x' })).rejects.toThrow('only its job file');
});

test("a model's monitor URL cannot reach a private address", async () => {
  const [{ ask, jobs }, site] = [await setUp(), await serve(() => ({ text: 'private' }))];
  const { job_id } = (await ask({ ...CREATE, monitor: site.url, deliver: 'local' })).job;
  const { stages } = await jobs.receipt(await jobs.finish((await jobs.run(job_id)).id));
  expect([stages.ran.detail, site.requests]).toEqual([expect.stringContaining('not a public address'), []]);
});

test('a peer sees only its own jobs', async () => {
  const { ask } = await setUp({ platform_toolsets: { a2a: ['cronjob'] } });
  const { job_id } = (await ask(CREATE)).job;
  const peer = { platform: 'a2a', caller: 'editor', metadata: {} };
  await ask({ ...CREATE, name: 'theirs' }, peer);
  expect((await ask({ action: 'list' }, peer)).jobs.map(({ name }) => name)).toEqual(['theirs']);
  await expect(ask({ action: 'remove', job_id }, peer)).rejects.toThrow('no such job');
});
