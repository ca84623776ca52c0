import * as z from 'zod';
import { duration, flag, httpUrl, keyword, list, names, text } from '../fields.ts';

const peer = z.looseObject({
  url: httpUrl,
  auth: z.looseObject({ type: keyword('bearer').default('bearer'), token: text }).optional(),
  /** How long a caller waits. The task is followed for `follow_for` all the same. */
  timeout: duration.prefault(120),
  follow_for: duration.prefault('24h'),
  capabilities: names.default([]),
  tenant: text.optional(),
  binding: keyword('jsonrpc', 'http+json', 'grpc').optional(),
  /** Other places where this peer is, such as its gRPC port. They are trusted like `url` and get its token. */
  origins: list(httpUrl).default([]),
  /** The public key that must have signed the card, as a JWK or in PEM form. */
  card_key: z.union([z.string(), z.looseObject({ kty: z.string() })]).optional(),
  /** The operator's word that the peer answers a repeated `messageId` with the first task. */
  deduplicates: flag.default(false),
});

export type PeerSettings = z.output<typeof peer>;

/** The settings of a peer that is known only by its URL. */
export const settingsForUrl = (url: string): PeerSettings => peer.parse({ url });

export const a2aPeerKeys = {
  a2a_agents: z.record(z.string(), peer).default({}),
};
