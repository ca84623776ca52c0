import { exactly } from '../../agent/toolset-list.ts';
import type { Toolset, Toolsets } from '../../agent/toolsets.ts';
import { ErrandError } from '../../base/errors.ts';
import { splitNames } from '../../config/fields.ts';
import type { Job } from '../../jobs/job.ts';
import type { Turn } from '../../runs/executor.ts';
import { isGranted } from '../workdir.ts';
import type { CronjobInput } from './input.ts';

// A job must not be a way to more rights than the turn that asks for it has.

const NOT_FOR_PEERS = ['script', 'monitor', 'monitor_script', 'monitor_url', 'context_from'];

export const isPeer = (turn: Turn): boolean => turn.platform === 'a2a';

export function maySee(turn: Turn, { origin }: Job): boolean {
  return !isPeer(turn) || (origin?.platform === 'a2a' && origin.chat === turn.caller);
}

const targetsIn = (...lists: Array<string | undefined>): string[] => lists.flatMap(splitNames);
const namesPeer = (target: string): boolean => /^a2a\b/i.test(target);

export function requireWithinReach(turn: Turn, args: CronjobInput): void {
  if (args.workdir && !isGranted(turn, args.workdir))
    throw new ErrandError(`${args.workdir} is not an absolute path inside the granted folders`);
  const targets = targetsIn(args.deliver, args.failure_deliver);
  if (targets.some(namesPeer)) throw new ErrandError('Only a job file can deliver to a peer');
  if (!isPeer(turn)) return;
  const refused = NOT_FOR_PEERS.find((key) => args[key] !== undefined);
  if (refused || targets.some((target) => target !== 'local'))
    throw new ErrandError(`A peer's job cannot set ${refused ?? 'a target other than local'}`);
}

/** A new prompt would steer whatever the job already has, so it may have nothing that a call could not give it. */
export function requireChangeable(turn: Turn, { name, definition }: Job): void {
  const { command, agent, repo, queue, save_reply_as, accept, grants, workdir, outputs, check, verify } = definition;
  const further =
    [command, agent, repo, queue, save_reply_as, accept, grants, ...outputs, ...check, ...verify].some(Boolean) ||
    (workdir && !isGranted(turn, workdir)) ||
    definition.deliver.some((entry) => typeof entry !== 'string' || targetsIn(entry).some(namesPeer));
  if (further)
    throw new ErrandError(`${name} reaches further than this conversation, so only its job file can change it`);
}

/** The job's `enabled_toolsets`. An empty list stands for the `cron` defaults, so it too is held to the turn's. */
export function toolsetsWithinReach(toolsets: Toolsets, turn: Turn, asked?: string[], job?: Job): string[] | undefined {
  const own = toolsets.enabled(turn.platform, turn.toolsets);
  const allowed = (toolset: Toolset): boolean => own.includes(toolset) || toolset.name === 'notepad';
  const extra = asked?.find((name) => !toolsets.enabled('cron', [name]).every(allowed));
  if (extra !== undefined)
    throw new ErrandError(`This conversation does not have the toolset ${extra}, so its jobs cannot`);
  if (asked?.length) return asked;
  const usual = toolsets.enabled('cron', asked ? undefined : job?.definition.enabled_toolsets);
  return usual.every(allowed) ? asked : exactly(usual.filter(allowed), []);
}
