import { defineTool, type Tool } from '../agent/tool.ts';
import type { Toolsets } from '../agent/toolsets.ts';
import { ErrandError } from '../base/errors.ts';
import { oneLine } from '../base/text.ts';
import type { Origin } from '../jobs/blocks.ts';
import type { JobSource } from '../jobs/definition.ts';
import { type Job, listJobs } from '../jobs/job.ts';
import type { Jobs } from '../jobs/jobs.ts';
import { lastRuns, outcomeOf } from '../jobs/ledger.ts';
import { changesFrom, createJob } from '../jobs/quick-job.ts';
import { OPERATOR } from '../org/org.ts';
import type { Turn } from '../runs/executor.ts';
import { type CronjobInput, cronjobInput, fieldsOf, pauseReasonOf } from './cronjob/input.ts';
import { isPeer, maySee, requireChangeable, requireWithinReach, toolsetsWithinReach } from './cronjob/rights.ts';

export function cronjobTools(jobs: Jobs, toolsets: Toolsets): Tool[] {
  const { store, org } = jobs.parts;

  function shown(job: Job): object {
    const { id, last: _last, ...summary } = jobs.summary(job);
    return {
      job_id: id,
      ...summary,
      prompt_preview: oneLine(job.definition.prompt ?? '', 100),
      deliver: job.definition.deliver.filter((entry) => typeof entry === 'string'),
    };
  }

  function allowedFields(args: CronjobInput, turn: Turn, job?: Job): JobSource {
    requireWithinReach(turn, args);
    return { ...fieldsOf(args), enabled_toolsets: toolsetsWithinReach(toolsets, turn, args.enabled_toolsets, job) };
  }

  async function list(turn: Turn): Promise<object[]> {
    const lastOf = await lastRuns(store);
    const visible = (await listJobs(store)).filter((job) => maySee(turn, job));
    return visible.map((job) => {
      const last = lastOf.get(job.id);
      return { ...shown(job), last_outcome: last ? outcomeOf(last) : null };
    });
  }

  function create(args: CronjobInput, turn: Turn): Promise<Job> {
    if (!args.schedule) throw new ErrandError('create needs a schedule');
    const fields = allowedFields(args, turn);
    const pause = { paused: args.paused, pausedReason: pauseReasonOf(args) };
    if (isPeer(turn))
      return createJob(
        jobs,
        { ...fields, deliver: 'local' },
        { ...pause, origin: { platform: 'a2a', chat: turn.caller } },
      );
    const member = org.member(turn.caller)?.name;
    const owner = member === OPERATOR ? undefined : member;
    return createJob(jobs, { ...fields, owner }, { ...pause, origin: turn.metadata?.origin as Origin | undefined });
  }

  async function named(args: CronjobInput, turn: Turn): Promise<Job> {
    const job = await jobs.get(args.job_id ?? args.name ?? '').catch((error: unknown) => {
      // The error suggests names, which a peer must not learn.
      if (!isPeer(turn)) throw error;
    });
    if (!job || !maySee(turn, job)) throw new ErrandError('There is no such job');
    return job;
  }

  async function act(args: CronjobInput, turn: Turn): Promise<object> {
    if (args.action === 'list') return { jobs: await list(turn) };
    if (args.action === 'create') return { job: shown(await create(args, turn)) };
    const job = await named(args, turn);
    switch (args.action) {
      case 'update':
        requireChangeable(turn, job);
        return { job: shown((await jobs.edit(job.id, changesFrom(allowedFields(args, turn, job)))).job) };
      case 'pause':
        return { job: shown(await jobs.pause(job.id, pauseReasonOf(args))) };
      case 'resume':
        return { job: shown(await jobs.resume(job.id)) };
      case 'remove':
        return { removed: (await jobs.remove(job.id)).name };
      case 'run':
      case 'run_now':
      case 'trigger':
        return {
          run: (await jobs.run(job.id, { context: args.prompt })).id,
          note: 'Queued for the gateway. Its result is not known yet.',
        };
      default:
        throw new ErrandError(`There is no action "${args.action}"`, {
          fix: 'Use create, list, update, pause, resume, remove or run.',
        });
    }
  }

  return [
    defineTool({
      name: 'cronjob',
      description: 'Schedule work, or manage scheduled jobs.',
      input: cronjobInput,
      run: async (args, turn) => JSON.stringify({ success: true, ...(await act(args, turn)) }),
    }),
  ];
}
