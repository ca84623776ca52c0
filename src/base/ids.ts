import { hash, randomUUID } from 'node:crypto';

let stamp = { at: 0, hex: '' };

/** 24 hex digits that start with the time, so new rows land at the end of an index. */
export function newId(): string {
  const at = Date.now();
  if (at !== stamp.at) stamp = { at, hex: at.toString(16).padStart(12, '0') };
  return stamp.hex + randomUUID().slice(-12);
}

export function sha256(content: string | Uint8Array): string {
  return hash('sha256', content);
}
