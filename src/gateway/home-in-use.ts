import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { isLocked } from '../base/file-lock.ts';
import type { Home } from '../config/home.ts';
import { holdersFolderOf } from './create-dispatcher.ts';

/** Whether a process on this machine, a gateway or a command, may be holding one of the home's runs. */
export function isWorkedIn(home: Home): boolean {
  const folder = holdersFolderOf(home);
  return existsSync(folder) && readdirSync(folder).some((name) => isLocked(join(folder, name)));
}
