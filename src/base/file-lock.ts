import { existsSync } from 'node:fs';
import { dirname } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { makeFolder } from './make-folder.ts';

const SQLITE_BUSY = 5;

export interface FileLock {
  release(): void;
}

/**
 * An exclusive lock that the operating system frees when its process dies, so there is no lease and no
 * pid to mistake. Node has no flock, and SQLite's file locks do the same job on every platform.
 * Never open a lock's file with `fs`: closing any descriptor drops a POSIX lock.
 */
export function tryLock(path: string, waitMs = 0): FileLock | undefined {
  makeFolder(dirname(path));
  const file = new DatabaseSync(path, { timeout: waitMs });
  try {
    file.exec('pragma journal_mode = memory; begin exclusive');
    return { release: () => file.close() };
  } catch (error) {
    file.close();
    if ((error as { errcode?: number }).errcode === SQLITE_BUSY) return undefined;
    throw error;
  }
}

/** Reads rather than locks, so that two who ask at once do not take each other for the holder. */
export function isLocked(path: string): boolean {
  let file: DatabaseSync | undefined;
  try {
    file = new DatabaseSync(path, { readOnly: true });
    file.exec('pragma schema_version');
    return false;
  } catch (error) {
    if ((error as { errcode?: number }).errcode === SQLITE_BUSY) return true;
    if (!existsSync(path)) return false;
    throw error;
  } finally {
    file?.close();
  }
}
