import { expect, test } from 'vitest';
import { runProcess } from '../../src/shell/process.ts';

const env = { PATH: process.env.PATH };

test.each([
  ['a folder that is gone', ['true'], '/no/such/folder', 'folder exists'],
  ['a command that is too long', ['echo', 'x'.repeat(4_000_000)], undefined, 'too long'],
])('%s is an error that names the fix', async (_, argv, cwd, fix) => {
  await expect(runProcess(argv, { env, cwd })).rejects.toMatchObject({ fix: expect.stringContaining(fix) });
});

test('running out of file descriptors fails the command, and not the process that started it', async () => {
  const script = `
    import { openSync } from 'node:fs';
    import { runProcess } from '${new URL('../../src/shell/process.ts', import.meta.url)}';
    const { stdout } = process;
    try { for (;;) openSync('/dev/null'); } catch {}
    await runProcess(['true'], { env: {} }).catch((error) => stdout.write(String(error.fix)));`;
  const limited = ['sh', '-c', 'ulimit -n 128 && exec "$0" --input-type=module -e "$1"', process.execPath, script];
  const { code, stdout } = await runProcess(limited, { env });
  expect([code, String(stdout)]).toEqual([0, expect.stringContaining('ulimit -n')]);
});

test('a stop that comes while the program starts ends it', async () => {
  const stop = new AbortController();
  const running = runProcess(['sleep', '1000'], { env, signal: stop.signal });
  stop.abort(new Error('stopped'));
  await expect(running).rejects.toThrow('stopped');
});
