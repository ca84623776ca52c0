import { readFileSync, statSync } from 'node:fs';
import { basename } from 'node:path';
import { InvalidArgumentError } from 'commander';
import { InputError, messageOf } from '../../base/errors.ts';
import { parseJson } from '../../base/parse-json.ts';
import { isRecord } from '../../base/text.ts';
import { duration } from '../../config/fields.ts';
import type { Attachment } from '../../runs/executor.ts';

const LARGEST_FILE = 16 * 1024 * 1024;

/** For commander: a length of time, in milliseconds. */
export function lengthOfTime(value: string): number {
  const ms = duration.safeParse(value).data;
  if (ms === undefined) throw new InvalidArgumentError('Give a length of time such as 30s or 10m.');
  return ms;
}

/** For commander: a JSON object, as a data part. */
export function dataPart(value: string): Attachment {
  const data = parseJson(value);
  if (!isRecord(data)) throw new InvalidArgumentError('Give a JSON object.');
  return { kind: 'data', data };
}

export function filePart(path: string): Attachment {
  try {
    const stat = statSync(path);
    if (!stat.isFile() || stat.size > LARGEST_FILE) throw new Error('it is not a plain file of at most 16 MiB');
    return { kind: 'file', name: basename(path), base64: readFileSync(path, 'base64') };
  } catch (cause) {
    throw new InputError(`Cannot attach ${path}: ${messageOf(cause)}`, {
      cause,
      fix: 'Check the path given to --file.',
    });
  }
}
