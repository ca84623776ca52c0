import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { expect, onTestFinished, test, vi } from 'vitest';
import { DAY } from '../../../src/base/duration.ts';
import { readNote, writeNote } from '../../../src/store/notes.ts';
import { StoreUnavailable } from '../../../src/store/store.ts';
import { serving } from '../../runs/dispatcher-suite.ts';
import { postgresSite, submit } from '../../store/site.ts';
import { errandHome } from '../../support/cli.ts';
import { ask, unusedPort } from '../../support/postgres.ts';
import { gatewayOn } from './gateways.ts';
import { usePostgres } from './server.ts';

const { postgres, newSite } = usePostgres();

/** A way to the server on which the open connections can be made to go silent, as when a cable is pulled. */
async function relay() {
  const sockets = [];
  const server = createServer((near) => {
    const far = connect(postgres.port, '127.0.0.1');
    for (const socket of [near, far]) sockets.push(socket.on('error', () => {}));
    near.pipe(far).pipe(near);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return { port: server.address().port, silence: () => sockets.map((socket) => socket.unpipe()) };
}

test('while the database is away a gateway refuses and is not ready, and afterwards it goes on by itself', async () => {
  const [working, release] = [Promise.withResolvers(), Promise.withResolvers()];
  const turns = [];
  const execute = async ({ text }) => {
    working.resolve(turns.push(text));
    return release.promise;
  };
  const gateway = await gatewayOn(await newSite(), { executor: { execute } });
  const { id } = (await gateway.say('before', { wait: false })).result.task;
  await working.promise;
  await postgres.stop({ crash: true });
  try {
    const refused = [await gateway.say('during'), await gateway.call('GetTask', { id })];
    expect([...refused.map(({ status }) => status), await gateway.readiness()]).toEqual([503, 503, 503]);
    expect(JSON.stringify(refused)).not.toContain(postgres.password);
    release.resolve({ text: 'finished while it was away' });
  } finally {
    await postgres.start();
  }
  await expect.poll(() => gateway.stateOf(id)).toBe('TASK_STATE_COMPLETED');
  expect((await gateway.say('after')).result.task.status.state).toBe('TASK_STATE_COMPLETED');
  expect([await gateway.readiness(), turns.map((text) => /before|during|after/.exec(text)[0])]).toEqual([
    200,
    ['before', 'after'],
  ]);
});

test('a listener looks again after its connection was lost', async () => {
  const site = await newSite();
  const { store } = await site.node();
  using watch = store.signals.watch('topic', 'id');
  const others = 'from pg_stat_activity where datname = current_database() and pid <> pg_backend_pid()';
  await ask(
    site.url,
    `insert into errand.notes values ('test', 'key', '1'); select pg_terminate_backend(pid) ${others}`,
  );
  await watch.next();
  expect(await readNote(store, 'test', 'key')).toBe(1);
});

test('a server that goes silent fails the writes that wait on it, and a frozen write loses its lock', async () => {
  const [site, way] = [await newSite(), await relay()];
  const cutOff = await postgresSite(site.url.replace(`:${postgres.port}/`, `:${way.port}/`)).node();
  const locked = Promise.withResolvers();
  const stranded = cutOff.store
    .write(async (tx) => {
      await tx.lock('wanted');
      await writeNote(tx, 'test', 'key', 'stranded');
      locked.resolve(way.silence());
    })
    .catch((error) => error);
  await locked.promise;
  await (await site.node()).store.write((tx) => tx.lock('wanted'));
  expect(await stranded).toBeInstanceOf(StoreUnavailable);
  await expect.poll(() => cutOff.store.check().then(() => 'back', String)).toBe('back');
  expect(await readNote(cutOff.store, 'test', 'key')).toBeUndefined();
});

test('a claim whose commit went through unconfirmed is still worked on', async () => {
  const node = await serving(await newSite(), async () => ({ state: 'completed' }));
  const write = node.store.write.bind(node.store);
  const cut = vi.fn(() => Promise.reject(new StoreUnavailable('cut off')));
  vi.spyOn(node.store, 'write').mockImplementation(async (work) => {
    const value = await write(work);
    return value?.state === 'running' && cut.mock.calls.length === 0 ? cut() : value;
  });
  expect(await node.journal.rested((await submit(node)).id)).toMatchObject({ state: 'completed', epoch: 1 });
  expect(cut).toHaveBeenCalledOnce();
});

test('a write that swallows a failed query is not acknowledged', async () => {
  const { store } = await (await newSite()).node();
  const write = store.write(async (tx) => {
    await writeNote(tx, 'test', 'key', 1);
    await tx.query('select 1 / 0', []).catch(() => {});
  });
  await expect(write).rejects.toThrow('division by zero');
  expect(await readNote(store, 'test', 'key')).toBeUndefined();
});

test("the database's clock decides, whatever the node's says", async () => {
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + DAY });
  onTestFinished(() => vi.useRealTimers());
  const site = await newSite();
  const node = await serving(site, async () => ({ state: 'completed' }));
  const clock = async () => (await ask(site.url, 'select extract(epoch from now())::float8 * 1000 as ms'))[0].ms;
  const before = await clock();
  const { createdAt } = await node.journal.rested((await submit(node, { wakeAt: node.store.now() + 50 })).id);
  expect(createdAt).toBeGreaterThan(before - DAY / 2);
  expect(createdAt).toBeLessThanOrEqual(await clock());
});

test('an address that does not work is explained, without its password', async () => {
  const { url } = await newSite();
  const wrong = 'not-the-password';
  for (const [address, code, said] of [
    [url.replace(postgres.password, wrong), 1, 'Check the user and password'],
    [`${url}-missing`, 1, 'createdb'],
    [url.replace(`:${postgres.port}/`, `:${await unusedPort()}/`), 1, 'Check that it runs'],
    [url.replace('postgres:', 'mysql:'), 2, 'not a PostgreSQL address'],
    [url.replace(postgres.password, `a/${wrong}`), 2, 'percent-encoded'],
  ]) {
    const result = await errandHome({}, { ERRAND_DATABASE_URL: address }).run(['cron', 'list']);
    expect(result).toMatchObject({ code, stderr: expect.stringContaining(said) });
    expect(result.stderr).not.toMatch(new RegExp(`${postgres.password}|${wrong}`));
  }
});
