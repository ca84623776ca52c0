import { writeFiles } from '../../support/scratch.ts';
import { cappedAgent, toolCall } from './agent.ts';
import { HUGE, hugeFile, MIB } from './capped.ts';
import { floodServer } from './floods.ts';
import { cut, printFiller, refused } from './verdicts.ts';

export async function jobLimits() {
  using server = await floodServer();
  using errand = await cappedAgent();
  const prompt = 'Say something.';
  const notepad = `{ printf '{"a":"'; ${printFiller(8 * MIB)}; printf '"}'; } > "$ERRAND_NOTEPAD_FILE"; echo Done`;
  hugeFile(errand.work, 'huge.txt');
  writeFiles(errand.work, { 'one.txt': 'One item' });
  writeFiles(errand.home, { 'scripts/endless.sh': 'yes' });
  for (const [limit, refusal, job] of [
    ['A queue, 16 MiB', /limit of 16 MiB/, { prompt, queue: { items: 'huge.txt' } }],
    ["A queue's state, 64 MiB", /over 64 MiB/, { prompt, queue: { items: 'one.txt', state: 'huge.txt' } }],
    ['Outputs, 32 MiB', /over the limit/, { command: `truncate -s ${HUGE} out.bin`, outputs: ['out.bin'] }],
    ['Outputs, 1,000 files', /over the limit/, { command: 'seq -f %g.out 2000 | xargs touch', outputs: ['*.out'] }],
    ["A command's reply, 8 MiB", /more than 8 MiB/, { command: 'yes' }],
    ["A script's output, 1 MiB", /more than 1 MiB/, { script: 'endless.sh', no_agent: true }],
    ['A notepad, 16,000 characters', /16,?000/, { command: notepad }],
    ['A monitored URL, 256 KiB', /262,?144|256 KiB/, { prompt, monitor_url: server.url }],
  ])
    await refused(limit, refusal, await errand.job(job));

  await (await errand.job({ name: 'long', command: printFiller(4 * MIB) }))();
  const reader = await errand.job({ prompt, context_from: ['long'] });
  await cut("Another job's reply, 8,000 characters", 8000, () => errand.hear(reader));

  for (const [limit, refusal, limits] of [
    ["A job's turns, set to 1", /not finished after 1 model call/, { turns: 1 }],
    ["A job's tokens, set to 10", /its limit is 10\b/, { tokens: 10 }],
  ]) {
    const run = await errand.job({ prompt, limits });
    await refused(limit, refusal, () => errand.results([toolCall('todo_list', {})], run));
  }
}
