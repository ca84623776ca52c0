import { type Kysely, sql } from 'kysely';
import type { Run } from '../runs/run.ts';
import { precompile } from '../store/precompile.ts';
import type { Schema } from '../store/schema/index.ts';
import type { Reader, Tx } from '../store/store.ts';

export interface Usage {
  /** Cached tokens included. */
  input: number;
  output: number;
  cached: number;
}

type Spending = Usage & Pick<Run, 'kind' | 'subject'> & { run: string; model: string; at: number };

const insertUsage = precompile((db: Kysely<Schema>, spent: Spending) =>
  db.insertInto('usage').values({
    run_id: spent.run,
    kind: spent.kind,
    subject: spent.subject,
    model: spent.model,
    input_tokens: spent.input,
    output_tokens: spent.output,
    cached_tokens: spent.cached,
    at: spent.at,
  }),
);

export async function recordUsage(
  tx: Tx,
  run: Pick<Run, 'id' | 'kind' | 'subject'>,
  model: string,
  usage: Usage,
): Promise<void> {
  await insertUsage(tx, { ...usage, run: run.id, kind: run.kind, subject: run.subject, model, at: tx.now() });
}

/** The tokens spent, and the model calls made, by the runs that match every given field. */
export async function usageOf(
  reader: Reader,
  filter: { runId?: string; kind?: string; subject?: string; since?: number },
): Promise<Usage & { calls: number }> {
  const total = (column: string) => sql<number>`cast(coalesce(sum(${sql.ref(column)}), 0) as bigint)`;
  let query = reader.db
    .selectFrom('usage')
    .select([
      total('input_tokens').as('input'),
      total('output_tokens').as('output'),
      total('cached_tokens').as('cached'),
      sql<number>`count(*)`.as('calls'),
    ]);
  if (filter.runId) query = query.where('run_id', '=', filter.runId);
  if (filter.kind) query = query.where('kind', '=', filter.kind);
  if (filter.subject) query = query.where('subject', '=', filter.subject);
  if (filter.since) query = query.where('at', '>=', filter.since);
  return { ...(await query.executeTakeFirstOrThrow()) };
}
