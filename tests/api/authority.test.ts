import { expect, test } from 'vitest';
import { adminGateway } from '../support/admin.ts';

const POST = { name: 'post', owner: 'writer', command: 'echo draft', deliver: 'local' };

async function edit(member, changes) {
  const { source, version } = (await member.get('/api/jobs/post')).json;
  return member.put('/api/jobs/post', { source: source ?? 'name: post', version, changes });
}

test('only the owner, those above and admins manage a job', async () => {
  const { as, apply, run } = await adminGateway();
  await apply({ ...POST, command: 'exit 1' });
  const failed = await run('post');
  const visitor = await as('visitor');
  for (const path of [
    '/api/jobs/post/run',
    '/api/jobs/post/pause',
    '/api/jobs/post/resume',
    `/api/runs/${failed}/cancel`,
  ])
    expect((await visitor.post(path)).status, path).toBe(403);
  expect((await visitor.post(`/api/runs/${failed}/resolve`, { action: 'retry' })).status).toBe(403);
  expect((await edit(visitor, { owner: 'visitor', command: 'id' })).status).toBe(403);
  expect((await visitor.post('/api/jobs', { source: 'name: mine\nowner: visitor\ncommand: id' })).status).toBe(403);
  expect((await visitor.post('/api/jobs', { source: '[' })).status).toBe(403);
  expect((await visitor.post('/api/job-checks', { source: '[', job: 'post' })).json.problem.error).toContain('may not');
  expect((await visitor.get('/api/jobs/post')).json).toMatchObject({ source: null, may_manage: false, version: 1 });

  for (const name of ['writer', 'editor', 'chief'])
    expect((await edit(await as(name), { description: name })).json.description).toBe(name);
  const writer = await as('writer');
  expect((await edit(writer, { owner: 'visitor' })).status).toBe(403);
  expect((await writer.post('/api/jobs', { source: 'name: mine\nowner: writer\ncommand: id' })).status).toBe(201);
});

test('an edit cannot take away a sign-off that its author could not give', async () => {
  const { as, apply, services } = await adminGateway();
  await apply({ ...POST, accept: { by: 'reviewer' } });
  for (const name of ['writer', 'chief', 'operator'])
    for (const accept of ['', 'writer']) {
      const { status, json } = await edit(await as(name), { accept });
      expect([status, json.error]).toEqual([
        403,
        `${name} cannot accept the work of post, and so may not change accept`,
      ]);
    }
  const writer = await as('writer');
  expect((await edit(writer, { command: 'echo mended' })).status).toBe(200);

  await services.jobs.remove('post');
  expect((await (await as('chief')).post('/api/jobs', { source: JSON.stringify(POST) })).status).toBe(403);

  await apply({ ...POST, accept: { when: 'after_verify' } });
  expect((await edit(await as('editor'), { owner: 'editor' })).status).toBe(403);
  expect((await edit(writer, { accept: '' })).status).toBe(200);
});

test('before delivery, an edit cannot add a way out for work that is not accepted', async () => {
  const { as, apply } = await adminGateway();
  await apply({ ...POST, accept: { by: 'reviewer', when: 'before_delivery' } });
  const writer = await as('writer');
  for (const changes of [{ command: 'publish-it' }, { deliver: '' }, { alert: 'local' }, { workdir: '/srv/site' }])
    expect((await edit(writer, changes)).status, JSON.stringify(changes)).toBe(403);
  expect((await edit(writer, { schedule: 'every 2h' })).status).toBe(200);
});

test('a waiting run is decided by its acceptor alone, for the version that they saw', async () => {
  const { as, apply, run, outcome, logs } = await adminGateway();
  await apply({ ...POST, accept: { by: 'reviewer' } });
  const id = await run('post');
  const path = `/api/runs/${id}`;
  const reviewer = await as('reviewer');
  const { version } = (await reviewer.get(path)).json;
  for (const member of [await as('writer'), await as('chief')]) {
    expect((await member.post(`${path}/accept`, { version })).status).toBe(403);
    expect((await member.post(`${path}/cancel`)).status).toBe(403);
    for (const action of ['skip', 'delivered'])
      expect((await member.post(`${path}/resolve`, { action })).status).toBe(403);
  }
  expect((await reviewer.post(`${path}/accept`, { version, by: 'chief' })).status).toBe(400);
  expect((await reviewer.post(`${path}/reject`, { version, reason: 'Too short' })).status).toBe(200);
  expect(await outcome(id)).toBe('waiting');
  expect((await reviewer.post(`${path}/accept`, { version })).json.error).toContain('another version');

  await reviewer.post(`${path}/accept`, { version: (await reviewer.get(path)).json.version });
  expect(await outcome(id)).toBe('done');
  const { receipt, decisions } = (await reviewer.get(path)).json;
  expect(receipt.stages.accepted.detail).toBe('accepted by reviewer');
  expect(decisions).toMatchObject([{ action: 'reject', note: 'Too short' }, { action: 'accept' }]);
  expect(logs).toContainEqual(expect.objectContaining({ action: 'acceptRun', member: 'reviewer', run: id }));
});

test('a run that stopped short of its sign-off cannot be closed as delivered, but unsent work can be dropped', async () => {
  const { as, apply, run, outcome } = await adminGateway();
  const accept = { by: 'reviewer' };
  await apply({ ...POST, accept, verify: [{ file: { path: 'absent.txt', contains: 'draft', within: '0s' } }] });
  await apply({ ...POST, name: 'broken', accept, command: 'exit 1' });
  const [unverified, broken, writer] = [await run('post'), await run('broken'), await as('writer')];
  for (const action of ['delivered', 'skip'])
    expect((await writer.post(`/api/runs/${unverified}/resolve`, { action })).status).toBe(403);
  expect((await writer.post(`/api/runs/${broken}/resolve`, { action: 'delivered' })).status).toBe(403);
  await writer.post(`/api/runs/${broken}/resolve`, { action: 'skip' });
  expect(await outcome(broken)).toBe('resolved');
});
