import { randomUUID } from 'node:crypto';
import { chmodSync, existsSync, realpathSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { flush } from './flush.ts';
import { makeFolder } from './make-folder.ts';

/** A reader, and the disk after a crash, holds the old content or the new and never a mix. Keeps the file's mode. */
export function writeAtomic(path: string, content: string | Uint8Array, newFileMode = 0o644): void {
  const exists = existsSync(path);
  // A symlinked file, such as a config kept in a dotfiles repository, stays a symlink.
  const destination = exists ? realpathSync(path) : path;
  const folder = dirname(destination);
  makeFolder(folder);
  const temporary = join(folder, `.errand-${randomUUID()}.tmp`);
  const kept = exists ? statSync(destination).mode & 0o777 : undefined;
  try {
    writeFileSync(temporary, content, { mode: kept ?? newFileMode, flush: true });
    // The umask may have taken bits away. A disk without modes refuses chmod, and is never asked.
    if (kept !== undefined && (statSync(temporary).mode & 0o777) !== kept) chmodSync(temporary, kept);
    renameSync(temporary, destination);
  } finally {
    rmSync(temporary, { force: true });
  }
  if (process.platform !== 'win32') flush(folder);
}
