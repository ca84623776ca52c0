import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { MINUTE } from '../base/duration.ts';
import { ErrandError } from '../base/errors.ts';
import { describeFailure, runProcess } from '../shell/process.ts';

const IDENTITY = ['-c', 'user.name=Errand', '-c', 'user.email=errand@localhost'];

export type Hook = readonly [name: string, script: string];

export interface ScratchRemote {
  path: string;
  /** Runs git in the remote, and returns what it printed. */
  git(...args: string[]): Promise<string>;
  /** Takes the place of the hook that was set before. */
  setHook(hook: Hook | undefined): void;
}

/** A bare repository whose `main` has one commit, of the files in `source`. None of the user's git settings apply. */
export async function createScratchRemote(
  path: string,
  { source, message, signal }: { source: string; message: string; signal?: AbortSignal },
): Promise<ScratchRemote> {
  const gitIn = async (cwd: string, ...args: string[]): Promise<string> => {
    const env = { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: '1' };
    const result = await runProcess(['git', ...IDENTITY, ...args], { cwd, env, signal, timeoutMs: 5 * MINUTE });
    if (result.code === 0) return String(result.stdout).trim();
    throw new ErrandError(`git ${args[0]} ${describeFailure(result)}`, { fix: 'Errand needs git 2.31 or later.' });
  };
  const hooks = join(path, 'hooks');
  mkdirSync(hooks, { recursive: true });
  await gitIn(path, 'init', '--bare', '--initial-branch=main');
  await gitIn(source, 'init', '--initial-branch=main');
  await gitIn(source, 'add', '.');
  await gitIn(source, 'commit', '-m', message);
  await gitIn(source, 'push', path, 'main');
  let current: Hook | undefined;
  return {
    path,
    git: (...args) => gitIn(path, ...args),
    setHook(hook) {
      if (current) rmSync(join(hooks, current[0]), { force: true });
      if (hook) writeFileSync(join(hooks, hook[0]), `#!/bin/sh\n${hook[1]}\n`, { mode: 0o755 });
      current = hook;
    },
  };
}
