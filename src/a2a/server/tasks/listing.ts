import { type Expression, type Kysely, type SqlBool, sql } from 'kysely';
import { toRun } from '../../../runs/run.ts';
import { precompileChange } from '../../../store/precompile.ts';
import type { Schema } from '../../../store/schema/index.ts';
import type { Reader, Tx } from '../../../store/store.ts';
import { Refusal } from '../protocol/refusal.ts';
import type { Request } from '../protocol/requests.ts';
import type { TaskState } from '../protocol/types.ts';
import { REJECTED, scoped, stateOf, type TaskRun } from './task.ts';

const DEFAULT_PAGE_SIZE = 50;
const SHARDS = 16;

// Literals, spelled as in the migration's indexes, so that the planner can use them.
const IS_TASK = sql<boolean>`kind = 'a2a'`;
const NOT_COMPLETED = sql<boolean>`state <> 'completed'`;
const IS_REJECTED = sql<boolean>`(coalesce(error, '') = ${sql.lit(REJECTED)})`;
const UNFINISHED = sql<boolean>`${NOT_COMPLETED} and state in ('queued', 'running', 'waiting')`;

/** `stateOf` as SQL. */
const IN_STATE: Record<TaskState, Expression<SqlBool>> = {
  TASK_STATE_UNSPECIFIED: sql`1 = 1`,
  TASK_STATE_SUBMITTED: sql`${NOT_COMPLETED} and state = 'queued' and epoch = 0`,
  TASK_STATE_WORKING: sql`${UNFINISHED} and epoch > 0 and (state <> 'waiting' or wake_at is not null)`,
  TASK_STATE_INPUT_REQUIRED: sql`${NOT_COMPLETED} and state = 'waiting' and wake_at is null`,
  TASK_STATE_COMPLETED: sql`state = 'completed'`,
  TASK_STATE_FAILED: sql`state = 'failed' and ${IS_REJECTED} = false`,
  TASK_STATE_REJECTED: sql`state = 'failed' and ${IS_REJECTED} = true`,
  TASK_STATE_CANCELED: sql`${NOT_COMPLETED} and state = 'canceled'`,
  TASK_STATE_AUTH_REQUIRED: sql`1 = 0`,
};

type Filter = Request<'ListTasks'>;

const addToTotal = precompileChange((db: Kysely<Schema>, row: { owner: string; state: string; shard: number }) =>
  db
    .insertInto('a2a_task_totals')
    .values({ owner: row.owner, state: row.state, shard: row.shard, total: sql.lit(1) })
    .onConflict((on) => on.columns(['owner', 'state', 'shard']).doUpdateSet({ total: sql`a2a_task_totals.total + 1` })),
);

export function countFinished(tx: Tx, run: TaskRun): void {
  addToTotal(tx, { owner: run.owner, state: stateOf(run), shard: run.seq % SHARDS });
}

function tasksOf({ db }: Reader, owner: string) {
  return db.selectFrom('runs').where(IS_TASK).where('owner', '=', owner);
}

function matching(reader: Reader, owner: string, { contextId, status, statusTimestampAfter }: Filter) {
  // The subject names the owner too. Hiding `kind` keeps the planner from walking all of that owner's tasks.
  let query = contextId
    ? reader.db
        .selectFrom('runs')
        .where('subject', '=', scoped(owner, contextId))
        .where(sql<boolean>`kind || '' = 'a2a'`)
    : tasksOf(reader, owner);
  if (status) query = query.where(IN_STATE[status]);
  return statusTimestampAfter === undefined ? query : query.where('updated_at', '>=', statusTimestampAfter);
}

async function size(query: ReturnType<typeof tasksOf>): Promise<number> {
  return Number((await query.select(sql<number>`count(*)`.as('size')).executeTakeFirstOrThrow()).size);
}

export function countQueued(reader: Reader, owner: string): Promise<number> {
  return size(tasksOf(reader, owner).where(NOT_COMPLETED).where(sql<boolean>`state = 'queued'`));
}

/** Finished tasks come from their running totals, so the answer takes no longer as they pile up. */
async function totalSize(reader: Reader, owner: string, filter: Filter): Promise<number> {
  const query = matching(reader, owner, filter);
  if (filter.contextId || filter.statusTimestampAfter !== undefined) return size(query);
  const totals = await reader.db
    .selectFrom('a2a_task_totals')
    .select(['state', 'total'])
    .where('owner', '=', owner)
    .execute();
  const finished = totals.filter(({ state }) => !filter.status || state === filter.status);
  return finished.reduce((sum, { total }) => sum + Number(total), await size(query.where(UNFINISHED)));
}

export interface Page {
  runs: TaskRun[];
  nextPageToken: string;
  pageSize: number;
  totalSize: number;
}

/** A peer's tasks, most recently changed first. */
export async function listTaskRuns(reader: Reader, owner: string, asked: Filter): Promise<Page> {
  const filter = { ...asked, status: asked.status === 'TASK_STATE_UNSPECIFIED' ? undefined : asked.status };
  const { pageSize = DEFAULT_PAGE_SIZE, pageToken } = filter;
  let query = matching(reader, owner, filter).selectAll();
  if (pageToken) {
    const [at, seq] = /^(\d{1,15})-(\d{1,15})$/.exec(pageToken)?.slice(1).map(Number) ?? [];
    if (at === undefined)
      throw new Refusal('INVALID_PARAMS', 'pageToken must be the nextPageToken of an earlier page.');
    query = query.where('updated_at', '<=', at).where(sql<boolean>`(updated_at < ${at} or seq < ${seq})`);
  }
  // Working tasks are few and lie in three runs of the index: sorting them beats walking everything in order.
  const changedAt = filter.status === 'TASK_STATE_WORKING' ? sql`updated_at + 0` : sql`updated_at`;
  const rows = await query
    .orderBy(changedAt, 'desc')
    .orderBy('seq', 'desc')
    .limit(pageSize + 1)
    .execute();
  const runs = rows.slice(0, pageSize).map((row): TaskRun => toRun(row));
  const last = rows.length > pageSize ? runs.at(-1) : undefined;
  return {
    runs,
    nextPageToken: last ? `${last.updatedAt}-${last.seq}` : '',
    pageSize,
    totalSize: await totalSize(reader, owner, filter),
  };
}
