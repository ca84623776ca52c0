import { pipeline, type Readable } from 'node:stream';
import { createBrotliDecompress, createUnzip } from 'node:zlib';

const DECODERS = new Map([
  ['gzip', createUnzip],
  ['x-gzip', createUnzip],
  ['deflate', createUnzip],
  ['br', createBrotliDecompress],
]);

/** Undoes a `Content-Encoding`. Like `fetch`, it leaves a body in an unknown one as it is. */
export function decompressed(body: Readable, coding: string): Readable {
  const decoder = DECODERS.get(coding.trim().toLowerCase());
  // A failure on either side destroys both, and so reaches the reader.
  return decoder ? pipeline(body, decoder(), () => {}) : body;
}
