import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { openBoard } from '../../src/kanban/board.ts';
import { workThrough } from '../../src/kanban/dispatch.ts';
import { errandHome } from '../support/cli.ts';
import { said, scriptedModel } from '../support/model.ts';
import { scratch } from '../support/scratch.ts';
import { testServices } from '../support/services.ts';

const never = () => new Promise(() => {});
const callsOnce = (name, input) => (body) =>
  body.messages.at(-1).role === 'tool' ? 'Ended.' : { calls: [{ name, input }] };

async function team(script, { root = {}, writer = {}, writerScript = script } = {}) {
  const [lead, model] = [await scriptedModel(script), await scriptedModel(writerScript)];
  const files = {
    'config.yaml': { ...lead.config, ...root },
    'profiles/writer/config.yaml': { ...model.config, ...writer },
  };
  const services = await testServices({ files });
  const board = await openBoard(services);
  const add = async (title, more = {}) =>
    (await board.create({ title, assignee: 'writer', createdBy: 'operator', ...more })).id;
  const reaches = (id, status) => vi.waitFor(async () => expect((await board.show(id)).status).toBe(status), 20_000);
  return { services, board, add, reaches, lead, model };
}

test("a card waits for its parents, gets their results, and runs with its assignee's model and store", async () => {
  const { services, board, add, reaches, lead, model } = await team('The answer is 42.', { writerScript: 'Written.' });
  const first = await add('Research', { assignee: 'default' });
  const second = await add('Write', { parents: [first] });
  expect((await board.show(second)).status).toBe('todo');
  await services.runner.serve();
  await reaches(second, 'done');
  expect([lead.calls.length, model.calls.length]).toEqual([1, 1]);
  expect(said(model.calls[0])).toContain('The answer is 42.');
  expect(JSON.stringify(await services.store.db.selectFrom('messages').select('text').execute())).not.toContain(
    'Written.',
  );
});

test('a claim of success does not pass a check: the card is tried again, then blocked', async () => {
  const { services, board, add, model } = await team(callsOnce('kanban_complete', { summary: 'All done!' }));
  const id = await add('Write', { checks: ['test -s post.md'] });
  const child = await add('Publish', { parents: [id] });
  await workThrough(services);
  expect(await board.show(id)).toMatchObject({ status: 'blocked', failures: 2, result: null });
  expect(said(model.calls.at(-1))).toContain('test -s post.md');
  expect((await board.show(child)).status).toBe('todo');
});

test('a card whose work passes its check is done, and keeps its files', async () => {
  const { services, board, add } = await team(callsOnce('write_file', { path: 'post.md', content: 'Text' }));
  const id = await add('Write', { checks: ['test -s post.md'] });
  await workThrough(services);
  expect((await board.show(id)).result).toMatchObject({
    by: 'writer',
    checks: [{ passed: true }],
    workdir: expect.stringContaining(id),
  });
});

test('a card in review holds its children until it is accepted', async () => {
  const { services, board, add, model } = await team(callsOnce('kanban_request_review', { summary: 'Draft' }));
  const id = await add('Write');
  const child = await add('Publish', { parents: [id] });
  await workThrough(services);
  await board.requestChanges(id, 'operator', 'Shorter');
  await workThrough(services);
  expect([said(model.calls.at(-1)).includes('Shorter'), (await board.show(child)).status]).toEqual([true, 'todo']);
  await board.complete(id, { by: 'operator' });
  expect((await board.show(child)).status).toBe('ready');
});

test("blocking a running card stops the assignee's run", async () => {
  const { services, board, add, model } = await team(never);
  const id = await add('Write');
  const working = workThrough(services);
  await vi.waitFor(() => expect(model.calls).toHaveLength(1), 20_000);
  await board.block(id, 'not now');
  await working;
  const { store } = await services.openProfile('writer');
  expect(await store.db.selectFrom('runs').select('state').execute()).toMatchObject([{ state: 'canceled' }]);
  expect(await board.show(id)).toMatchObject({ status: 'blocked', reason: 'not now' });
});

test('a cycle, an unknown profile and an unknown parent are refused; a key makes one card', async () => {
  const { board, add } = await team('');
  const first = await add('A', { key: 'a' });
  const second = await add('B', { parents: [first] });
  await expect(board.link(second, first)).rejects.toThrow('would wait for itself');
  await expect(add('C', { assignee: 'writter' })).rejects.toMatchObject({ fix: 'Did you mean "writer"?' });
  await expect(add('D', { parents: ['t_0'] })).rejects.toThrow('There is no card');
  expect(await add('A again', { key: 'a' })).toBe(first);
  expect((await board.list()).map(({ title, status }) => [title, status])).toEqual([
    ['B', 'todo'],
    ['A', 'ready'],
  ]);
});

test("a folder outside the assignee's grants is refused before the model is called", async () => {
  const { services, board, add, model } = await team('', { writer: { grants: { paths: [scratch()] } } });
  const id = await add('Write', { workdir: scratch() });
  await workThrough(services);
  expect([(await board.show(id)).reason, model.calls]).toEqual([expect.stringContaining('does not grant'), []]);
});

test.each([
  ['not listed', {}, {}, 1, 'not available'],
  ['listed', { platform_toolsets: { cli: ['kanban'] } }, {}, 2, '"status":"ready"'],
  ['not accepted', { platform_toolsets: { cli: ['kanban'] } }, { kanban: { accept_from: [] } }, 1, 'takes no work'],
])('kanban_create with the toolset %s', async (_, root, writer, cards, words) => {
  const script = callsOnce('kanban_create', { title: 'More', assignee: 'writer' });
  const { services, board, add, lead } = await team(script, { root, writer, writerScript: 'Done.' });
  await add('Plan', { assignee: 'default' });
  await workThrough(services);
  expect([(await board.list()).length, said(lead.calls.at(-1))]).toEqual([cards, expect.stringContaining(words)]);
});

test.each(['SIGKILL', 'SIGTERM'])('a card survives %s, and its finished tool call is not run again', async (signal) => {
  const write = { calls: [{ name: 'write_file', input: { path: 'a.txt', content: 'A' } }] };
  const model = await scriptedModel((_, call) => (call === 1 ? write : call === 2 ? never() : 'Finished.'));
  const home = errandHome({ [join('profiles', 'writer', 'config.yaml')]: model.config });
  const gateway = await home.gateway({ env: { ERRAND_DRAIN_TIMEOUT: '0' } });
  const { id } = (
    await home.json(['-p', 'writer', 'kanban', 'create', 'Write', '--assignee', 'writer', '--check', 'test -s a.txt'])
  ).json;
  await vi.waitFor(() => expect(model.calls).toHaveLength(2), 30_000);
  await gateway.stop(signal);
  const { code, json } = await home.json(['kanban', 'dispatch']);
  expect([code, json]).toMatchObject([0, [{ id, status: 'done', failures: 0, result: { summary: 'Finished.' } }]]);
  expect(model.calls.map(({ messages }) => messages.at(-1).role)).toEqual(['user', 'tool', 'tool']);
});

test('a card with no time to run is refused', async () => {
  const home = errandHome();
  const { code, json } = await home.json(['kanban', 'create', 'Research', '--max-runtime', '0']);
  expect([code, json.error]).toEqual([2, expect.stringContaining('above 0')]);
  expect((await home.json(['kanban', 'list'])).json).toEqual([]);
});
