import * as z from 'zod';
import { count, duration, flag, keyword, names, port, text } from '../fields.ts';

const limit = count.pipe(z.number().min(1, 'must be at least 1'));

const offer = z.strictObject({ peers: names, description: text.optional() });

const servedAgent = z.looseObject({
  slug: text.optional(),
  id: text.optional(),
  path: text.optional(),
  profile: text.optional(),
  tenant: text.optional(),
  name: text.optional(),
  description: text.optional(),
  advertised_toolsets: names.optional(),
  toolsets: names.optional(),
  capabilities: names.optional(),
  timeout: duration.optional(),
});

export type ServedAgentKeys = z.output<typeof servedAgent>;

/** Further profiles on the port: a map by slug, or a list whose entries name theirs. */
const servedAgents = z.union([
  z.record(z.string(), servedAgent),
  z.array(servedAgent.refine(({ slug, id }) => slug ?? id, 'needs a slug')),
]);

/** The `a2a` platform's block, wherever `Config.platform` finds it. */
export const a2aBlock = z.looseObject({
  enabled: flag.optional(),
  port: port.optional(),
  grpc_port: port.optional(),
  reply_timeout: duration.optional(),
  advertised_toolsets: names.optional(),
  agents: servedAgents.optional(),
  served_agents: servedAgents.optional(),
});

export const a2aServerKeys = {
  a2a_served_agents: servedAgents.optional(),
  a2a: z
    .looseObject({
      trusted_peers: names.default([]),
      allowed_hosts: names.default([]),
      /** When given, pushes go to these hosts and no others. */
      push_hosts: names.optional(),
      /** Answers tasks in place of the model. */
      command: z.string().min(1).optional(),
      command_input: keyword('raw', 'framed').default('raw'),
      workdir: z.string().min(1).optional(),
      /** The jobs that peers may run, by name. */
      jobs: z.record(z.string(), offer).default({}),
      input_modes: names.default(['text/plain', 'application/json', '*/*']),
      sign_card: flag.default(false),
      deduplicate: flag.default(true),
      max_hops: limit.default(8),
      max_body_bytes: limit.default(8 * 1024 * 1024),
      max_nesting: limit.default(64),
      max_parts: limit.default(256),
      max_concurrent_tasks: limit.default(64),
      max_queued_tasks: limit.default(5000),
      max_streams: limit.default(5000),
      slow_reader_timeout: duration.prefault(30),
    })
    .prefault({}),
};
