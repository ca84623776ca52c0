import * as fc from 'fast-check';
import { sql } from 'kysely';
import { describe, expect, test, vi } from 'vitest';
import { getBlob, putBlob } from '../../src/store/blobs.ts';
import { STORE_VERSION } from '../../src/store/migrate.ts';
import { readNote, readNotes, writeNote } from '../../src/store/notes.ts';
import { StoreUnavailable } from '../../src/store/store.ts';
import { start } from '../support/cli.ts';
import { scratch } from '../support/scratch.ts';
import { submit } from './site.ts';

export function storeSuite(newSite) {
  describe('the store', () => {
    test('a write that fails leaves nothing, and spares the writes around it', async () => {
      const { store } = await (await newSite()).node();
      const heard = [];
      store.signals.on('topic', (id) => id && heard.push(id));
      const write = (key) =>
        store.write(async (tx) => {
          await writeNote(tx, 'test', key, 1);
          tx.signal('topic', key);
          if (key === 'b') throw new Error('no');
          if (key === 'c') await tx.query('select * from no_such_table', []);
        });
      const results = await Promise.allSettled(['a', 'b', 'c', 'd'].map(write));
      expect(results.map(({ status }) => status)).toEqual(['fulfilled', 'rejected', 'rejected', 'fulfilled']);
      expect([...(await readNotes(store, 'test')).keys()]).toEqual(['a', 'd']);
      expect(heard.sort()).toEqual(['a', 'd']);
    });

    test('whichever writes of a group fail, each of the others is stored exactly once', async () => {
      const { store } = await (await newSite()).node();
      await store.write((tx) => tx.query('create table tally (total integer not null)', []));
      await store.write((tx) => tx.query('insert into tally values (0)', []));
      const write = (fate, at) =>
        store.write(async (tx) => {
          if (fate === 'refuses') throw new Error('Before any change');
          await sql`update tally set total = total + ${2 ** at}`.execute(tx.db);
          if (fate === 'throws') throw new Error('After a change');
          if (fate === 'breaks') await tx.query('insert into tally values (null)', []);
        });
      const groups = fc.array(fc.constantFrom('stored', 'refuses', 'throws', 'breaks'), { maxLength: 12 });
      const property = fc.asyncProperty(groups, async (fates) => {
        await store.write((tx) => tx.query('update tally set total = 0', []));
        await Promise.allSettled(fates.map(write));
        const total = fates.reduce((sum, fate, at) => sum + (fate === 'stored' ? 2 ** at : 0), 0);
        expect(await store.query('select total from tally', [])).toEqual([{ total }]);
      });
      await fc.assert(property, { seed: 9, numRuns: 40 });
    });

    test('a reader does not see a write before its commit', async () => {
      const { store } = await (await newSite()).node();
      const seen = await store.write(async (tx) => {
        await writeNote(tx, 'test', 'key', 1);
        return [await readNote(tx, 'test', 'key'), await readNote(store, 'test', 'key')];
      });
      expect(seen).toEqual([1, undefined]);
    });

    test('a listener that throws does not fail or stall a write', async () => {
      const { store } = await (await newSite()).node();
      const warned = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
      await store.write(async (tx) => tx.afterCommit(() => JSON.parse('{')));
      expect(await store.write(async () => 'next')).toBe('next');
      expect(warned).toHaveBeenCalledOnce();
      warned.mockRestore();
    });

    test('a lock makes read-then-write safe', async () => {
      const { store } = await (await newSite()).node();
      const add = () =>
        store.write(async (tx) => {
          await tx.lock('counter');
          await writeNote(tx, 'test', 'count', ((await readNote(tx, 'test', 'count')) ?? 0) + 1);
        });
      await Promise.all(Array.from({ length: 40 }, add));
      expect(await readNote(store, 'test', 'count')).toBe(40);
    });

    test('writes that take locks in opposite orders both succeed', async () => {
      const { store } = await (await newSite()).node();
      await Promise.all([1, 2].map(() => store.query('select 1', [])));
      const take = (first, second) =>
        store.write(async (tx) => {
          await tx.lock(first);
          if (tx.dialect === 'postgres') await tx.query('select pg_sleep(0.2)', []);
          await tx.lock(second);
          await writeNote(tx, 'test', first, true);
        });
      await Promise.all([take('a', 'b'), take('b', 'a')]);
      expect([...(await readNotes(store, 'test')).keys()]).toEqual(['a', 'b']);
    });

    test('times, counts and sums are numbers, and bytes come back whole', async () => {
      const services = await (await newSite()).node();
      const { store } = services;
      const run = await submit(services, { wakeAt: 2 ** 52 + 1 });
      const totals = await sql`select count(*) as runs, sum(wake_at) as total from runs`.execute(store.db);
      expect([run.wakeAt, totals.rows]).toEqual([2 ** 52 + 1, [{ runs: 1, total: 2 ** 52 + 1 }]]);
      const bytes = Buffer.from(Array.from({ length: 512 }, (_, at) => at % 256));
      expect(await getBlob(store, await store.write((tx) => putBlob(tx, bytes)))).toEqual(bytes);
    });

    test('NUL and broken surrogates fail no write, and survive inside JSON', async () => {
      const services = await (await newSite()).node();
      const odd = "a\0b \ud800 '\\ ü";
      const run = await submit(services, { key: odd, owner: odd, lane: odd, input: { odd }, wakeAt: 1.5 });
      await services.store.write(async (tx) => tx.signal('topic', odd));
      expect((await services.journal.byKey('test', odd)).input).toEqual({ odd });
      expect((await submit(services, { key: odd })).id).toBe(run.id);
    });

    test.each([1, 2000])('another node hears of a write with %i signals', async (count) => {
      const site = await newSite();
      const [a, b] = [await site.node(), await site.node()];
      using watch = b.store.signals.watch('topic', 'id-0');
      await a.store.write(async (tx) => {
        await writeNote(tx, 'test', 'key', 'new');
        for (let at = 0; at < count; at++) tx.signal('topic', `id-${at}`);
      });
      await watch.next();
      expect(await readNote(b.store, 'test', 'key')).toBe('new');
    });

    test('closing finishes the writes in flight, and refuses later ones', async () => {
      const site = await newSite();
      const { store } = await site.node();
      const writes = Array.from({ length: 20 }, (_, at) => store.write((tx) => writeNote(tx, 'test', `${at}`, at)));
      await Promise.all([store.close(), ...writes]);
      await expect(store.write(async () => {})).rejects.toThrow(StoreUnavailable);
      expect((await readNotes((await site.node()).store, 'test')).size).toBe(20);
    });

    test('processes that start together on an empty store migrate it once', async () => {
      const site = await newSite();
      const home = site.home ?? scratch();
      const starts = [1, 2, 3, 4].map(() => start(home, ['cron', 'list'], { env: site.env }).ended);
      expect((await Promise.all(starts)).map(({ code, stderr }) => `${code}${stderr}`)).toEqual(['0', '0', '0', '0']);
      const { store } = await site.node();
      expect(await store.query('select version from migrations', [])).toHaveLength(STORE_VERSION);
    });

    test('a store from a newer version is refused', async () => {
      const site = await newSite();
      const { store } = await site.node();
      await store.write((tx) => tx.query(`insert into migrations values (${STORE_VERSION + 1}, 0)`, []));
      await expect(site.node()).rejects.toThrow(`has format ${STORE_VERSION + 1}`);
    });
  });
}
