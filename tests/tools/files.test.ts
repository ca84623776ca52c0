import { chmodSync, existsSync, readFileSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { applyHunks, parsePatch } from '../../src/tools/files/v4a.ts';
import { scratch } from '../support/scratch.ts';
import { toolBench } from '../support/tools.ts';

const utf16 = (text) => Buffer.from(`\ufeff${text}`, 'utf16le');

test('read_file pages by line, reads UTF-16, and says what it cannot read', async () => {
  const { call } = await toolBench({
    work: { 'a.txt': utf16('one\r\nİki\r\nthree\r\n'), bin: Buffer.from([1, 0, 2]) },
  });
  expect(await call('read_file', { path: 'a.txt', offset: 2, limit: 1 })).toBe(
    '2|İki\n[3 lines in all; continue with offset 3.]',
  );
  expect(await call('read_file', { path: 'a.txt', offset: 3, limit: null })).toBe('3|three');
  expect(await call('read_file', { path: 'bin' })).toMatch(/binary/);
  expect(await call('read_file', { path: 'none' })).toMatch(/does not exist/);
  expect(await call('read_file', { path: '.' })).toMatch(/is a folder/);
});

test('no file tool leaves the granted folders by .., an absolute path or a symlink', async () => {
  const outside = scratch({ 'private.txt': 'outside words' });
  const { call, workdir } = await toolBench();
  symlinkSync(outside, join(workdir, 'folder'));
  symlinkSync(join(outside, 'private.txt'), join(workdir, 'file'));
  symlinkSync(join(outside, 'new.txt'), join(workdir, 'dangling'));
  const paths = [`..${outside.slice(outside.lastIndexOf('/'))}/private.txt`, join(outside, 'private.txt')];
  for (const path of [...paths, 'folder/private.txt', 'file', 'dangling', 'folder/deep/new.txt']) {
    expect(await call('read_file', { path })).toMatch(/outside the granted folders/);
    expect(await call('write_file', { path, content: 'x' })).toMatch(/outside the granted folders/);
    expect(await call('patch', { patch: `*** Delete File: ${path}` })).toMatch(/outside the granted folders/);
  }
  expect(await call('search_files', { pattern: 'outside' })).toBe('No matches.');
  expect(readFileSync(join(outside, 'private.txt'), 'utf8')).toBe('outside words');
  expect(existsSync(join(outside, 'new.txt'))).toBe(false);
});

test.each(['above', 'itself'])('a grant of the folder %s the home opens no secret, store or profile', async (which) => {
  const top = scratch({
    'home/config.yaml': '# needle',
    'home/repos/a.git/config': 'needle',
    'home/work/run/file': 'needle',
    'home/profiles/other/.env': 'A=needle',
    'home/profiles/other/memories/MEMORY.md': 'needle',
    'home/.user/.ssh/id': 'needle',
    'home/plain.txt': 'plain',
    'dotfiles/env': 'B=needle',
  });
  const home = join(top, 'home');
  symlinkSync(join(top, 'dotfiles/env'), join(home, '.env'));
  const { call } = await toolBench({ home });
  const turn = { workdir: which === 'above' ? top : home };
  const closed = [
    '.env',
    '.env.new',
    'config.yaml',
    'errand.db',
    'errand.db-wal',
    'repos/a.git/config',
    'work/run/file',
  ];
  for (const name of [...closed, 'profiles/other/.env', 'profiles/new/x', '.user/.ssh/id', '../dotfiles/env']) {
    expect(await call('read_file', { path: join(home, name) }, turn)).toMatch(/is refused/);
    expect(await call('write_file', { path: join(home, name), content: '' }, turn)).toMatch(/is refused/);
  }
  expect(await call('search_files', { pattern: 'needle' }, turn)).toBe('No matches.');
  expect(await call('read_file', { path: join(home, 'plain.txt') }, turn)).toMatch(
    which === 'above' ? /is refused/ : '1|plain',
  );
});

test('each peer works in a folder of its own', async () => {
  const { call } = await toolBench({ files: { 'config.yaml': { platform_toolsets: { a2a: ['file'] } } } });
  const [first, second] = ['../a', '.._a'].map((caller) => ({ platform: 'a2a', caller }));
  await call('write_file', { path: 'note', content: 'mine' }, first);
  expect(await call('read_file', { path: 'note' }, first)).toBe('1|mine');
  expect(await call('read_file', { path: 'note' }, second)).toMatch(/does not exist/);
  expect(await call('search_files', { pattern: 'mine', path: '..' }, second)).toMatch(/is refused/);
});

test.each([
  ['a BOM and CRLF', (text) => Buffer.from(`\ufeff${text.replaceAll('\n', '\r\n')}`)],
  ['UTF-16', utf16],
  ['mixed line endings', (text) => Buffer.from(`first\r\n${text}`)],
])('patch keeps %s', async (_, save) => {
  const { call, workdir } = await toolBench({ work: { f: save('a\nb\nç\n') } });
  expect(await call('patch', { path: 'f', old_string: 'a\nb', new_string: '$&\nB' })).toBe('Updated f');
  expect(readFileSync(join(workdir, 'f'))).toEqual(save('$&\nB\nç\n'));
});

test('patch never guesses between several places', async () => {
  const { call } = await toolBench({ work: { f: 'x\nx\n' } });
  expect(await call('patch', { path: 'f', old_string: 'x', new_string: 'y' })).toMatch(/in 2 places/);
  expect(await call('patch', { path: 'f', old_string: 'z', new_string: 'y' })).toMatch(/not found/);
  await call('patch', { path: 'f', old_string: 'x', new_string: 'y', replace_all: true });
  expect(await call('read_file', { path: 'f' })).toBe('1|y\n2|y');
});

test('a V4A patch adds, updates, moves and deletes, or changes nothing', async () => {
  const work = { 'a.py': 'def f():\n  pass\ndef g():\n  pass\n', old: 'o\n', gone: 'g\n' };
  const { call, workdir } = await toolBench({ work });
  const sections = [
    '*** Begin Patch\n*** Update File: a.py\n@@ def g(): @@\n-  pass\n+  return 1\n',
    '*** Add File: sub/new\n+n\n+\n*** Move File: old -> moved\n*** Delete File: gone',
  ];
  const misfit = [...sections, '*** Update File: moved\n-absent\n*** End Patch'].join('\n');
  expect(await call('patch', { mode: 'patch', patch: misfit })).toMatch(/Nothing was changed/);
  const read = (name) => existsSync(join(workdir, name)) && readFileSync(join(workdir, name), 'utf8');
  expect(Object.keys(work).map(read)).toEqual(Object.values(work));
  await call('patch', { mode: 'patch', patch: `${sections.join('\n')}\n*** End Patch` });
  const after = ['def f():\n  pass\ndef g():\n  return 1\n', 'n\n\n', 'o\n', false, false];
  expect(['a.py', 'sub/new', 'moved', 'old', 'gone'].map(read)).toEqual(after);
});

test.each([0o755, 0o600, 0o777])('a file keeps the mode %i through an edit, a rewrite and two moves', async (mode) => {
  const { call, workdir } = await toolBench({ work: { a: 'one\n' } });
  chmodSync(join(workdir, 'a'), mode);
  await call('patch', { path: 'a', old_string: 'one', new_string: 'two' });
  await call('write_file', { path: 'a', content: 'three\n' });
  await call('patch', {
    mode: 'patch',
    patch: '*** Move File: a -> b\n*** Update File: b\n*** Move to: c\n-three\n+four',
  });
  const moved = join(workdir, 'c');
  expect([readFileSync(moved, 'utf8'), statSync(moved).mode & 0o777]).toEqual(['four\n', mode]);
});

test('a hunk replaces exactly the lines that it names', async () => {
  const lines = fc.uniqueArray(fc.stringMatching(/^[ -~]{0,8}[!-~]$/), { minLength: 1 });
  await fc.assert(
    fc.property(lines, fc.nat(), fc.array(fc.stringMatching(/^[ -~]{0,8}$/)), (before, pick, added) => {
      const at = pick % before.length;
      const patch = ['*** Update File: f', '@@', `-${before[at]}`, ...added.map((line) => `+${line}`)].join('\n');
      const text = (all) => all.map((line) => `${line}\n`).join('');
      expect(applyHunks(text(before), parsePatch(patch)[0])).toBe(text(before.toSpliced(at, 1, ...added)));
    }),
    { seed: 1, numRuns: 200 },
  );
});

test('search_files stops at its limit of entries within one folder too', async () => {
  const { call, workdir } = await toolBench();
  for (let name = 0; name <= 20_000; name++) writeFileSync(join(workdir, String(name)), '');
  expect(await call('search_files', { pattern: 'none', target: 'files' })).toContain('Stopped after 20000 entries');
});

test('search_files finds content and names, pages, and survives a runaway pattern', async () => {
  const work = { 'a.md': 'x\nCat\ny\n', 'sub/b.txt': 'cat\ncat\n', '.hid.md': `${'a'.repeat(60)}!`, '.git/c': 'cat' };
  const { call } = await toolBench({ work });
  const search = (input) => call('search_files', input);
  expect(await search({ pattern: '(?i)cat', file_glob: '*.md', context: 1 })).toBe('a.md-1-x\na.md:2:Cat\na.md-3-y');
  expect(await search({ pattern: 'cat', output_mode: 'count' })).toBe('sub/b.txt:2');
  expect(await search({ pattern: 'cat', limit: 1 })).toMatch(/^sub\/b.txt:1:cat\n.*offset 1/);
  expect(await search({ pattern: '*.md', target: 'files' })).toBe('.hid.md\na.md');
  expect(await search({ pattern: '(' })).toMatch(/Invalid regular expression/);
  expect(await search({ pattern: '^(a+)+$' })).toMatch(/takes too long/);
});
