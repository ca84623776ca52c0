import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { RunCanceled, RunInterrupted } from '../../src/runs/run.ts';
import { StoreUnavailable } from '../../src/store/store.ts';
import { aborted, claim, stateOf, submit } from '../store/site.ts';

const COMPLETED = { state: 'completed' };

export async function serving(site, handler, atOnce = 4, kind = 'test') {
  const node = await site.node();
  node.runner.handle(kind, async () => handler, atOnce);
  await node.runner.serve();
  return node;
}

/** A run that one node works on until it is told to stop, and a second node. */
async function runHeldElsewhere(site) {
  const started = Promise.withResolvers();
  await serving(site, async (held) => {
    started.resolve(held);
    throw await aborted(held.signal);
  });
  const other = await site.node();
  const { id } = await submit(other);
  return { id, other, held: await started.promise };
}

const textOf = async ({ journal }, id) =>
  (await journal.events(id)).flatMap(({ type, data }) => (type === 'text' ? data.text : []));

export function dispatcherSuite(newSite) {
  describe('the dispatcher', () => {
    test('two nodes do each run once, and each lane in order without overlap', async () => {
      const site = await newSite();
      const log = { 0: [], 1: [], 2: [] };
      const handler = async ({ run }) => {
        log[run.lane].push(`start ${run.input}`);
        await sleep(run.input % 4);
        log[run.lane].push(`end ${run.input}`);
        return COMPLETED;
      };
      const nodes = [await serving(site, handler), await serving(site, handler)];
      const runs = [];
      for (let input = 0; input < 45; input++)
        runs.push(await submit(nodes[input % 2], { lane: `${input % 3}`, input }));
      for (const { id } of runs) await nodes[0].journal.rested(id);
      for (const lane of Object.keys(log)) {
        const inputs = runs.filter((run) => run.lane === lane).map(({ input }) => input);
        expect(log[lane]).toEqual(inputs.flatMap((input) => [`start ${input}`, `end ${input}`]));
      }
    });

    test('a node works on no more than its capacity, and on a backlog from before it started', async () => {
      const site = await newSite();
      const client = await site.node();
      const runs = await Promise.all(Array.from({ length: 12 }, () => submit(client)));
      const seen = { now: 0, most: 0 };
      const full = Promise.withResolvers();
      const handler = async () => {
        seen.most = Math.max(seen.most, ++seen.now);
        if (seen.now === 3) full.resolve();
        await full.promise.then(() => sleep(20));
        seen.now--;
        return COMPLETED;
      };
      await serving(site, handler, 3);
      for (const { id } of runs) await client.journal.rested(id);
      expect(seen.most).toBe(3);
    });

    test('a run that is rolled back wakes nobody', async () => {
      const worked = [];
      const node = await serving(await newSite(), async ({ run }) => worked.push(run.input) && COMPLETED);
      const failing = node.store.write(async (tx) => {
        await node.journal.submit(tx, { kind: 'test', owner: 'me', input: 'rolled back' });
        throw new Error('no');
      });
      await expect(failing).rejects.toThrow('no');
      await node.journal.rested((await submit(node, { input: 'kept' })).id);
      expect(worked).toEqual(['kept']);
    });

    test.each(['queued', 'waiting'])('a run left %s comes back at its time and not before', async (state) => {
      const early = [];
      const node = await serving(await newSite(), async ({ run, store }) => {
        if (run.data) early.push(store.now() < run.data);
        const wakeAt = store.now() + 100;
        return run.epoch < 4 ? { state, wakeAt, data: wakeAt } : COMPLETED;
      });
      const { id } = await submit(node, { lane: 'l' });
      await expect.poll(() => stateOf(node, id)).toBe('completed');
      expect(early).toEqual([false, false, false]);
    });

    test('a run that falls due behind a busy lane starts when the lane is free', async () => {
      const node = await serving(await newSite(), ({ run }) => sleep(run.input, COMPLETED));
      await submit(node, { lane: 'l', input: 300 });
      const { id } = await submit(node, { lane: 'l', input: 0, wakeAt: node.store.now() + 100 });
      expect((await node.journal.rested(id)).state).toBe('completed');
    });

    test("a dead holder's run is taken over, and a live one's is left alone", async () => {
      const site = await newSite();
      const command = await site.node();
      const release = Promise.withResolvers();
      command.runner.handle('test', async () => () => release.promise, 1);
      const [live, dead] = [await submit(command), await submit(command)];
      const driving = command.runner.drive(live.id);
      await expect.poll(() => stateOf(command, live.id)).toBe('running');
      await claim(command, dead.id, 'a process that is gone');
      const gateway = await serving(site, async ({ takenOver }) => ({ ...COMPLETED, data: { takenOver } }));
      expect((await gateway.journal.rested(dead.id)).data).toEqual({ takenOver: true });
      release.resolve({ ...COMPLETED, data: 'by the command' });
      expect(await driving).toMatchObject({ data: 'by the command', epoch: 1 });
    });

    test('driving a run first does what is ahead of it in its lane', async () => {
      const node = await (await newSite()).node();
      const worked = [];
      node.runner.handle('test', async () => async (held) => worked.push(held.run.input) && COMPLETED);
      await claim(node, (await submit(node, { lane: 'l', input: 'abandoned' })).id);
      await submit(node, { lane: 'l', input: 'ahead' });
      await node.runner.drive((await submit(node, { lane: 'l', input: 'mine' })).id);
      expect(worked).toEqual(['abandoned', 'ahead', 'mine']);
    });

    test('a cancel on one node stops the work on another', async () => {
      const { id, other, held } = await runHeldElsewhere(await newSite());
      await other.store.write((tx) => other.journal.cancel(tx, id));
      expect(await aborted(held.signal)).toBeInstanceOf(RunCanceled);
      expect((await other.journal.rested(id)).state).toBe('canceled');
    });

    test('a holder is told when its run is taken from it', async () => {
      const { id, other, held } = await runHeldElsewhere(await newSite());
      await claim(other, id, await other.dispatcher.holder(), held.run.epoch);
      expect(await aborted(held.signal)).toBeInstanceOf(RunInterrupted);
    });

    test('a stopping node finishes what it can, takes nothing new, and hands over the rest', async () => {
      const site = await newSite();
      const release = Promise.withResolvers();
      const leaving = await serving(site, async ({ run, signal }) => {
        if (run.input === 'long') throw await aborted(signal);
        return release.promise;
      });
      const client = await site.node();
      const [short, long] = [await submit(client, { input: 'short' }), await submit(client, { input: 'long' })];
      for (const { id } of [short, long]) await expect.poll(() => stateOf(client, id)).toBe('running');
      const closing = leaving.close(300);
      release.resolve({ ...COMPLETED, data: 'leaving' });
      const fresh = await submit(client, { input: 'fresh' });
      await closing;
      await serving(site, async ({ takenOver }) => ({ ...COMPLETED, data: takenOver ? 'taken over' : 'next' }));
      const ends = await Promise.all([short, long, fresh].map(({ id }) => client.journal.rested(id)));
      expect(ends.map(({ data }) => data)).toEqual(['leaving', 'next', 'next']);
    });

    test('text is kept when the write that carried it fails', async () => {
      const node = await serving(await newSite(), async (held) => {
        held.noteText('one');
        await held.write({}, () => Promise.reject(new Error('no'))).catch(() => {});
        held.noteText('two');
        let tries = 0;
        const alongside = async () => {
          if (++tries === 1) throw new StoreUnavailable('away');
        };
        return { ...COMPLETED, alongside };
      });
      const { id, state } = await node.journal.rested((await submit(node)).id);
      expect([state, await textOf(node, id)]).toEqual(['completed', ['one', 'two']]);
    });

    test('a run whose text was lost to an outage starts again rather than completing with a hole', async () => {
      const node = await serving(await newSite(), async (held) => {
        held.noteText(`try ${held.run.epoch}`);
        const away = () => Promise.reject(new StoreUnavailable('away'));
        if (held.run.epoch === 1) await held.write({}, away).catch(() => {});
        return COMPLETED;
      });
      const { id, state } = await node.journal.rested((await submit(node)).id);
      expect([state, await textOf(node, id)]).toEqual(['completed', ['try 2']]);
    });

    test('a handler that throws fails its run and frees its lane', async () => {
      const node = await serving(await newSite(), async ({ run }) => JSON.parse(run.input));
      const bad = await submit(node, { lane: 'l', input: '{' });
      const good = await submit(node, { lane: 'l', input: JSON.stringify(COMPLETED) });
      expect((await node.journal.rested(good.id)).state).toBe('completed');
      expect(await node.journal.require(bad.id)).toMatchObject({
        state: 'failed',
        error: expect.stringMatching(/JSON/),
      });
    });
  });
}
