import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { MINUTE } from '../base/duration.ts';
import { ErrandError } from '../base/errors.ts';
import { LAUNCHER } from '../base/package.ts';
import { writeAtomic } from '../base/write-atomic.ts';
import type { JobSource } from '../jobs/definition.ts';
import type { FileChange } from '../jobs/git/repository.ts';
import type { Job } from '../jobs/job.ts';
import type { Receipt } from '../jobs/receipt.ts';
import type { Guarantees } from '../runs/target.ts';
import { describeFailure, runProcess } from '../shell/process.ts';
import { createScratchRemote } from './scratch-remote.ts';
import { type Fault, ScratchTargets } from './scratch-targets.ts';

const STATE_FILE = '.errand/drill.json';

export interface Scenario {
  name: string;
  fault?: Fault;
  failCheck?: boolean;
  /** The step, or its start, at which the first run is killed. */
  killAt?: string;
}

/** What one real dry run of the job gave, and what its targets promise. */
export interface Material {
  job: Job;
  item: Record<string, string> | undefined;
  reply: Buffer;
  files: FileChange[];
  /** Of the targets other than git. */
  guarantees: Guarantees[];
  pushes: boolean;
}

export interface Rehearsed {
  /** Undefined when the process was killed. */
  first: Receipt | undefined;
  second: Receipt;
  workerRuns: number;
  /** The most copies that any one target holds, after each run. */
  copies: [number, number];
  /** Null for a job without a queue. */
  stateMoved: [boolean, boolean] | null;
}

function killerOf(killAt: string): string[] {
  const code = `import{subscribe}from"node:diagnostics_channel";subscribe("errand:step",s=>s.startsWith(${JSON.stringify(killAt)})&&process.kill(process.pid,"SIGKILL"))`;
  return ['--import', `data:text/javascript,${encodeURIComponent(code)}`];
}

/** The job with its shape kept and everything that reaches outside replaced. */
function scratchJob({ job, item, files, guarantees, pushes }: Material, targets: ScratchTargets): JobSource {
  const { repo, check, verify, on_unknown } = job.definition;
  const replay = 'echo >> "$DRILL/starts" && cp -R "$DRILL/files/." . && cat "$DRILL/reply"';
  return {
    name: 'drill',
    ...(repo ? { repo: { url: 'remote.git', branch: 'main' } } : { workdir: 'work' }),
    ...(item ? { queue: { items: 'drill-queue.json', state: STATE_FILE } } : { once_per: 'year' }),
    command: replay,
    outputs: files.map(({ path }) => path),
    check: check.length > 0 ? ['test ! -e "$DRILL/fail"'] : [],
    deliver: [...(pushes ? ['git'] : []), ...guarantees.map((_, index) => targets.block(index))],
    verify: verify.length > 0 ? [{ http: { url: `${targets.url}/page`, contains: 'this version', within: '1s' } }] : [],
    on_unknown,
    grants: { secrets: ['DRILL'], paths: ['../replay'] },
  };
}

/** Runs the real CLI twice in a scratch home: once under the scenario's fault, and once without. */
export async function rehearse(
  material: Material,
  scenario: Scenario,
  folder: string,
  signal?: AbortSignal,
): Promise<Rehearsed> {
  const [replay, work] = [join(folder, 'replay'), join(folder, 'work')];
  const env = { PATH: process.env.PATH, HOME: folder, ERRAND_HOME: join(folder, 'home'), DRILL: replay };

  mkdirSync(join(replay, 'files'), { recursive: true });
  writeFileSync(join(replay, 'reply'), material.reply);
  for (const { path, content } of material.files) writeAtomic(join(replay, 'files', path), content);
  writeAtomic(join(work, 'drill-queue.json'), JSON.stringify(material.item ? [material.item] : []));
  const remote =
    material.job.definition.repo &&
    (await createScratchRemote(join(folder, 'remote.git'), { source: work, message: 'Start', signal }));
  const targets = new ScratchTargets(material.guarantees, material.pushes ? remote : undefined);
  const observe = async (): Promise<{ copies: number; moved: boolean }> => {
    const commits = remote ? Number(await remote.git('rev-list', '--count', '--grep=^Errand-Key:', 'main')) : 0;
    const moved = remote
      ? (await remote.git('ls-tree', 'main', STATE_FILE)) !== ''
      : existsSync(join(work, STATE_FILE));
    return { copies: Math.max(commits, ...targets.copies), moved };
  };
  const receiptOf = async (args: string[], nodeArgs: string[] = []): Promise<Receipt | undefined> => {
    const argv = [process.execPath, ...nodeArgs, LAUNCHER, ...args, '--json'];
    const result = await runProcess(argv, { cwd: folder, env, signal, timeoutMs: 5 * MINUTE });
    if (result.code === null && !result.timedOut) return undefined;
    if (result.code === 2 || result.stdout.length === 0)
      throw new ErrandError(`The rehearsal of "${scenario.name}" ${describeFailure(result)}`);
    return JSON.parse(String(result.stdout));
  };

  await targets.start();
  try {
    writeFileSync(join(folder, 'job.json'), JSON.stringify(scratchJob(material, targets)));
    await receiptOf(['cron', 'apply', 'job.json']);
    targets.fault = scenario.fault;
    if (scenario.failCheck) writeFileSync(join(replay, 'fail'), '');
    const first = await receiptOf(['cron', 'run', 'drill'], scenario.killAt ? killerOf(scenario.killAt) : []);
    const before = await observe();
    targets.fault = undefined;
    rmSync(join(replay, 'fail'), { force: true });
    const second = (await receiptOf(['cron', 'run', 'drill'])) as Receipt;
    const after = await observe();
    const workerRuns = existsSync(join(replay, 'starts')) ? readFileSync(join(replay, 'starts')).length : 0;
    return {
      first,
      second,
      workerRuns,
      copies: [before.copies, after.copies],
      stateMoved: material.item ? [before.moved, after.moved] : null,
    };
  } finally {
    targets.stop();
  }
}
