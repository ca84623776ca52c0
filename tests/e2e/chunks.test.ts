import { execFile } from 'node:child_process';
import { globSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { PACKAGE_ROOT } from '../../src/base/package.ts';
import { cleanEnv } from '../support/cli.ts';
import { scratch } from '../support/scratch.ts';

// Other tests import src/, so a chunk that only a rare command needs could be broken in the bundle alone.
function chunks(pattern) {
  const files = globSync(join(PACKAGE_ROOT, pattern));
  expect(files.length).toBeGreaterThan(50);
  return files;
}

const quoted = JSON.stringify;
const runModule = (source) =>
  promisify(execFile)(process.execPath, ['--input-type=module', '-e', source], { env: cleanEnv(scratch()) });

test("every chunk of the command loads through the launcher's loader", async () => {
  const folder = scratch();
  const entry = join(folder, 'entry.cjs');
  symlinkSync(join(PACKAGE_ROOT, 'node_modules'), join(folder, 'node_modules'));
  const paths = chunks('dist/cli/*-*.cjs').map((file) => `./${relative(folder, file)}`);
  writeFileSync(entry, `for (const path of ${quoted(paths)}) require(path); console.log('loaded');`);
  const loader = join(PACKAGE_ROOT, 'bin/warm-require.js');
  const ran = await runModule(`(await import(${quoted(loader)})).warmRequire(${quoted(entry)})`);
  expect(ran).toEqual({ stdout: 'loaded\n', stderr: '' });
});

test("the command's chunks are strict, as the modules that they are made from", () => {
  const sloppy = chunks('dist/cli/*.cjs').filter((file) => !readFileSync(file, 'utf8').startsWith('"use strict";'));
  expect(sloppy).toEqual([]);
});

test('every chunk of the library loads', async () => {
  const files = chunks('dist/chunks/*.js');
  const ran = await runModule(`for (const file of ${quoted(files)}) await import(file); console.log('loaded');`);
  expect(ran).toEqual({ stdout: 'loaded\n', stderr: '' });
});
