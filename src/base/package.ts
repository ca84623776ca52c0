import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

/** This code runs from `src/base/` in tests, and from one or two folders down when it is built. */
function rootAbove(path: string): string {
  const folder = dirname(path);
  return folder === path || existsSync(join(folder, 'package.json')) ? folder : rootAbove(folder);
}

export const PACKAGE_ROOT: string = rootAbove(import.meta.filename);
export const LAUNCHER: string = join(PACKAGE_ROOT, 'bin', 'errand.js');
export const VERSION: string = JSON.parse(readFileSync(join(PACKAGE_ROOT, 'package.json'), 'utf8')).version;
