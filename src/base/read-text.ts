import { isUtf8 } from 'node:buffer';
import { readFileSync, statSync } from 'node:fs';
import { codeOf, InputError, messageOf } from './errors.ts';

const LARGEST_FILE_BYTES = 64 * 1024 * 1024;

// Bytes that other Windows code pages use for letters, where Western text has none or rare ones.
const NOT_WESTERN =
  /[\x81\x8d\x8f\x90\x9d\xd0\xdd\xde\xf0\xfd\xfe]|[\x80-\xff]{4}|[\xc0-\xff]{3}|[a-z][\xa3\xa5\xaf\xb9\xbf\x9f]|\xb3[a-z]|[\xc2-\xdf][\x80-\xbf]/;

/** UTF-16 is told by its mark, or without one by the zero byte that goes with each ASCII character. */
function unicodeEncodingOf(bytes: Uint8Array): string {
  const [first, second] = bytes;
  if ((first === 0xff && second === 0xfe) || (first && second === 0)) return 'utf-16le';
  return (first === 0xfe && second === 0xff) || (first === 0 && second) ? 'utf-16be' : 'utf-8';
}

/** Windows-1252, unless the bytes look like another code page, which cannot be told apart and is not guessed. */
function decodeLegacy(bytes: Uint8Array, name: string): string {
  const raw = Buffer.from(bytes).toString('latin1');
  const doubt = NOT_WESTERN.exec(raw)?.index ?? (raw.startsWith('\xef\xbb\xbf') ? 0 : undefined);
  if (doubt === undefined) return new TextDecoder('windows-1252').decode(bytes);
  const line = raw.slice(0, doubt).split('\n').length;
  throw new InputError(`${name}:${line}: this text is in an older encoding that cannot be told for certain`, {
    fix: 'Save the file as UTF-8.',
  });
}

/** Text as editors save it, with line endings made `\n`. `name` says where the bytes came from. */
export function decodeText(bytes: Uint8Array, name: string): string {
  const encoding = unicodeEncodingOf(bytes);
  const text =
    encoding === 'utf-8' && !isUtf8(bytes) ? decodeLegacy(bytes, name) : new TextDecoder(encoding).decode(bytes);
  const broken = text.search(encoding === 'utf-8' ? /\0/ : /[\0\ufffd]/);
  if (broken >= 0) {
    throw new InputError(`${name}:${text.slice(0, broken).split('\n').length}: this is not plain text`, {
      fix: 'Save the file as UTF-8 text.',
    });
  }
  // Old DOS tools end a file with Ctrl-Z, and joined files have a mark in the middle.
  return text
    .replace(/\r\r?\n|\r/g, '\n')
    .replace(/^\ufeff/gm, '')
    .replace(/\p{Cc}(?<![\t\n])\s*$/u, '');
}

/** Undefined only when the file does not exist: one that cannot be read is never taken for empty. */
export function readBytesIfPresent(path: string, mostBytes = LARGEST_FILE_BYTES): Buffer | undefined {
  try {
    if (statSync(path).size <= mostBytes) return readFileSync(path);
  } catch (cause) {
    if (codeOf(cause) === 'ENOENT') return undefined;
    throw new InputError(`Cannot read ${path}: ${messageOf(cause)}`, {
      cause,
      fix: 'Check that it is a file and that you may read it.',
    });
  }
  throw new InputError(`${path} is over ${mostBytes / 1024 / 1024} MiB`, { fix: 'Shorten it, or split it.' });
}

export function readTextIfPresent(path: string, mostBytes?: number): string | undefined {
  const bytes = readBytesIfPresent(path, mostBytes);
  return bytes && decodeText(bytes, path);
}

export function readText(path: string): string {
  const text = readTextIfPresent(path);
  if (text === undefined) throw new InputError(`${path} does not exist`, { fix: 'Check the path.' });
  return text;
}
