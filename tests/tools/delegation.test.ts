import { expect, test, vi } from 'vitest';
import { usageOf } from '../../src/agent/usage.ts';
import { grantsFor } from '../../src/config/grants.ts';
import { oneAtATime } from '../../src/tools/delegation/one-at-a-time.ts';
import { closeOrphans } from '../../src/tools/delegation/subtasks.ts';
import { said, scriptedModel } from '../support/model.ts';
import { scratch } from '../support/scratch.ts';
import { testServices } from '../support/services.ts';

const delegate = (input) => ({ calls: [{ name: 'delegate_task', input }] });
const toolsOf = (body) => (body.tools ?? []).map((tool) => tool.function.name);

/** Every agent repeats its tool's result. `child` says what one that was given a task does first. */
async function parentTurn(input, child, { settings = {}, turn = {} } = {}) {
  const model = await scriptedModel((body) => {
    const last = body.messages.at(-1);
    if (last.role === 'tool') return last.content;
    return said(body).includes('PRIVATE') ? delegate(input) : child(body);
  });
  const services = await testServices({ files: { 'config.yaml': { ...model.config, ...settings } } });
  const { runner, store, journal, agent, config } = services;
  const workdir = scratch();
  runner.handle('parent', async () => async (run) => {
    const about = { id: run.id, run, signal: run.signal, session: 's', platform: 'cli', caller: 'me', text: 'PRIVATE' };
    const reply = await agent.execute({
      ...about,
      workdir,
      grants: grantsFor(config, { platform: 'cli', workdir }),
      ...turn,
    });
    return { state: 'completed', data: reply.text };
  });
  const { run } = await store.write((tx) => journal.submit(tx, { kind: 'parent', owner: 'me', input: {} }));
  const children = () => store.db.selectFrom('runs').select('state').where('parent_id', '=', run.id).execute();
  return { services, model, id: run.id, children, ended: runner.drive(run.id) };
}

test("children run at once with no history, one's failure is only its own, and the parent pays", async () => {
  const tasks = [
    { goal: 'Count' },
    { goal: 'Shape', output_schema: { type: 'object', required: ['n'], properties: { n: { type: 'number' } } } },
  ];
  const both = Promise.withResolvers();
  const { ended, services, id, model, children } = await parentTurn({ tasks }, () => {
    if (model.calls.length === 3) both.resolve('Seven');
    return both.promise;
  });
  expect(JSON.parse((await ended).data).results).toMatchObject([
    { status: 'completed', summary: 'Seven' },
    { status: 'failed', error: expect.stringContaining('output_schema') },
  ]);
  expect([(await children()).length, (await usageOf(services.store, { runId: id })).calls]).toEqual([2, 4]);
});

test("a child has no tool and no folder beyond its parent's", async () => {
  const outside = `${scratch({ 'a.txt': 'hidden words' })}/a.txt`;
  const read = () => ({ calls: [{ name: 'read_file', input: { path: outside } }] });
  const { ended, model } = await parentTurn({ goal: 'Read' }, read, {
    turn: { toolsets: ['file', 'memory', 'delegation'] },
  });
  expect(JSON.parse((await ended).data).results[0].summary).toMatch(/^Error: .*grant/s);
  const [parent, child] = model.calls.map(toolsOf);
  expect(child).toEqual(parent.filter((name) => name !== 'memory' && name !== 'delegate_task'));
});

test.each([1, 2])('with max_spawn_depth %i, delegation stops there', async (max_spawn_depth) => {
  const task = { goal: 'Go on', role: 'orchestrator' };
  const { ended, services } = await parentTurn(task, () => delegate(task), {
    settings: { delegation: { max_spawn_depth } },
  });
  expect((await ended).data).toContain('not available');
  expect(await services.store.db.selectFrom('runs').select('id').where('kind', '=', 'subtask').execute()).toHaveLength(
    max_spawn_depth,
  );
});

test('a batch that is too wide starts nothing', async () => {
  const { ended, children } = await parentTurn({ tasks: Array(4).fill({ goal: 'Go' }) }, () => 'Done');
  expect([(await ended).data, await children()]).toEqual([expect.stringContaining('At most 3'), []]);
});

test('canceling the parent cancels its children', async () => {
  const { ended, services, id, model, children } = await parentTurn({ goal: 'Wait' }, () => new Promise(() => {}));
  await vi.waitFor(() => expect(model.calls).toHaveLength(2), 20_000);
  await services.store.write((tx) => services.journal.cancel(tx, id));
  expect([(await ended).state, await children()]).toMatchObject(['canceled', [{ state: 'canceled' }]]);
});

test('a child whose process died is closed', async () => {
  const { store, journal, runner, dispatcher } = await testServices();
  const child = await store.write(async (tx) => {
    const { run: parent } = await journal.submit(tx, { kind: 'parent', owner: 'me', input: {} });
    const { run } = await journal.submit(tx, { kind: 'subtask', owner: 'me', parentId: parent.id, input: {} });
    return journal.claim(tx, run.id, 'gone');
  });
  await closeOrphans(journal, runner, (holder) => dispatcher.isAlive(holder));
  expect((await journal.require(child.id)).state).toBe('canceled');
});

test('children put their questions to the person one at a time', async () => {
  const open = [];
  const asker = oneAtATime({ approve: (action) => new Promise((answer) => open.push({ action, answer })) });
  const answers = ['first', 'second'].map((action) => asker.approve(action, '', new AbortController().signal));
  await vi.waitFor(() => expect(open.map(({ action }) => action)).toEqual(['first']));
  open[0].answer(true);
  await vi.waitFor(() => open[1].answer(false));
  expect(await Promise.all(answers)).toEqual([true, false]);
});

test("what the children spent counts against the parent's token limit", async () => {
  const { ended, model } = await parentTurn({ goal: 'Count' }, () => ({ text: 'Seven', usage: [90, 10] }), {
    turn: { limits: { tokens: 100 } },
  });
  expect([(await ended).error, model.calls.length]).toEqual([expect.stringContaining('used 115 tokens'), 2]);
});

test("a job's child has no notepad, as its notes would be lost", async () => {
  const { ended, model } = await parentTurn({ goal: 'Count' }, () => 'Seven', { turn: { platform: 'cron' } });
  await ended;
  expect(model.calls.map((body) => toolsOf(body).includes('notepad_set'))).toEqual([true, false, true]);
});
