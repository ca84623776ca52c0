import { truncateSync } from 'node:fs';
import { join } from 'node:path';
import { errandHome } from '../../support/errand.ts';
import { megabytes, note } from '../../support/rows.ts';
import { writeFiles } from '../../support/scratch.ts';
import { PATIENCE_MS } from './verdicts.ts';

export const MIB = 1024 * 1024;
export const CAP_MIB = 512;
// More than the cap, so a program that takes it all in cannot pass.
export const HUGE = 1024 * MIB;
// V8 reserves this much for code, and the kernel counts it before any of it is used.
const RESERVED_MIB = 512;
export const CAPPED = [
  'prlimit',
  `--data=${(CAP_MIB + RESERVED_MIB) * MIB}`,
  process.execPath,
  `--max-old-space-size=${CAP_MIB / 2}`,
];

/** A home whose every Errand process runs under the cap. */
export function cappedHome(options) {
  const errand = errandHome({ ...options, launcher: CAPPED });
  /** All that a command printed, however it ended. */
  const says = async (args, more) => {
    const limits = { mayFail: true, timeout: PATIENCE_MS, killSignal: 'SIGKILL' };
    const { stdout, stderr, signal } = await errand.cli(args, { ...limits, ...more });
    return `${signal ?? ''} ${stdout} ${stderr}`;
  };
  let jobs = 0;
  return {
    ...errand,
    says,
    /** Stores a job, and returns what runs it. */
    async job(definition) {
      const job = { name: `job-${++jobs}`, ...definition };
      await errand.apply([job]);
      return () => says(['cron', 'run', job.name, '--json']);
    },
  };
}

/** It is sparse, so it takes no room on the disk. */
export function hugeFile(folder, name, start = '') {
  writeFiles(folder, { [name]: start });
  truncateSync(join(folder, name), HUGE);
}

export function notePeak(gateway) {
  note('That gateway still answers; its peak memory', megabytes(gateway.peakMemory()));
}
