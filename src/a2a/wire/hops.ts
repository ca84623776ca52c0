import { isRecord } from '../../base/text.ts';

/** The key in a message's metadata that counts the calls in its chain, this one included. */
export const HOPS_KEY = 'errand.hops';

/** An inbound message's place in its chain. One that carries no usable count is the first hop. */
export function readHops(messageMetadata: unknown): number {
  const hops = isRecord(messageMetadata) ? Number(messageMetadata[HOPS_KEY]) : Number.NaN;
  return hops >= 1 ? Math.min(Math.ceil(hops), Number.MAX_SAFE_INTEGER) : 1;
}

/** The count for a call that a turn makes. A turn that no peer started has no `hops`. */
export function nextHop(turnMetadata: Record<string, unknown> | undefined): number {
  return (typeof turnMetadata?.hops === 'number' ? turnMetadata.hops : 0) + 1;
}

export function hopsMetadata(hops: number): Record<string, number> {
  return { [HOPS_KEY]: hops };
}
