import { copyFileSync, statSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { MINUTE } from '../../base/duration.ts';
import { messageOf } from '../../base/errors.ts';
import type { Logger } from '../../base/log.ts';
import type { Home } from '../../config/home.ts';

const LARGEST_LOG_BYTES = 10_000_000;

export const logFileOf = (home: Home): string => join(home.path, 'logs', 'gateway.log');

/**
 * Moves an overgrown log's lines to `gateway.log.1`, now and every minute until it is disposed. The file is this
 * process's stderr, which cannot be opened again, so it is copied and emptied rather than renamed.
 */
export function keepLogShort(home: Home, log: Logger): Disposable {
  const file = logFileOf(home);
  const rotate = (): void => {
    try {
      if ((statSync(file, { throwIfNoEntry: false })?.size ?? 0) <= LARGEST_LOG_BYTES) return;
      // Both are synchronous, as writes to a file on stderr are, so no line falls between them.
      copyFileSync(file, `${file}.1`);
      truncateSync(file);
    } catch (error) {
      log.warn({ error: messageOf(error) }, 'cannot rotate the log');
    }
  };
  rotate();
  return setInterval(rotate, MINUTE).unref();
}
