import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { run } from '../../support/processes.ts';
import { ROOT, writeFiles } from '../../support/scratch.ts';
import { cappedAgent } from './agent.ts';
import { CAPPED, cappedHome } from './capped.ts';
import { cut, FILLER, PATIENCE_MS } from './verdicts.ts';

const YEAR_MS = 365 * 24 * 3600 * 1000;

/** A year of slots, one a minute. Each run of the job that `where` picks counts as one piece of filler. */
async function afterOutage(missed, where) {
  const errand = cappedHome();
  await errand.job({ schedule: 'every 1m', command: 'echo Done', missed });
  const open = () => new DatabaseSync(join(errand.home, 'errand.db'));
  using db = open();
  db.exec(`update jobs set next_run_at = next_run_at - ${YEAR_MS}`);
  return async () => {
    await errand.says(['cron', 'tick']);
    using db = open();
    return FILLER.repeat(db.prepare(`select count(*) as n from runs where kind = 'job' and ${where}`).get().n);
  };
}

/** Only a terminal keeps a history, so `script` lends it one. */
async function historyLimit() {
  using errand = await cappedAgent();
  writeFiles(errand.home, { chat_history: Array.from({ length: 100_000 }, (_, at) => `${FILLER}${at}`).join('\n') });
  const env = { ...errand.env, TERM: 'xterm', LAUNCHER: join(ROOT, 'bin', 'errand.js') };
  const chat = `${CAPPED.map((word) => JSON.stringify(word)).join(' ')} "$LAUNCHER" chat`;
  await cut("The chat's line history, 1,000", 1000, async () => {
    await run(['sh', '-c', 'echo /exit | script -qec "$0" /dev/null', chat], { env, timeout: PATIENCE_MS });
    return readFileSync(join(errand.home, 'chat_history'), 'utf8');
  });
}

export async function backlogLimits() {
  const missed = "data ->> 'outcome' = 'missed'";
  await cut("An outage's missed slots on record, 1,000", 1000, await afterOutage('latest', missed));
  // The tick runs them too, one after another.
  await cut("An outage's slots that are run, 100", 100, await afterOutage('all', `not ${missed}`), 10_000);
  await historyLimit();
}
