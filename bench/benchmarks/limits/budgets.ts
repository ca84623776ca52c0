import { writeFiles } from '../../support/scratch.ts';
import { cappedAgent } from './agent.ts';
import { floodServer } from './floods.ts';
import { refused } from './verdicts.ts';

const prompt = 'Say something.';
const command = 'echo Done';
const stalls = 'sleep 20';

async function dailyLimits() {
  for (const [limit, refusal, job, config] of [
    ["A job's turns in a day", /per_day.turns is 1\b/, { prompt, limits: { per_day: { turns: 1 } } }],
    ["A job's tokens in a day", /per_day.tokens is 10\b/, { prompt, limits: { per_day: { tokens: 10 } } }],
    ["A job's time in a day", /per_day.time is 1s/, { command: stalls, limits: { per_day: { time: '1s' } } }],
    ["All jobs' tokens in a day", /daily_tokens is 10\b/, { prompt }, { cron: { daily_tokens: 10 } }],
  ]) {
    using errand = await cappedAgent(config);
    const spend = await errand.job({ name: 'spender', ...job });
    await spend();
    await refused(limit, refusal, () => errand.says(['cron', 'run', 'spender', '--again', '--json']));
  }
}

/** Each is set to 1 s, so the target is that second and the usual two. */
async function timeLimits() {
  const stopped = (limit, refusal, attempt) => refused(`${limit}, set to 1 s`, refusal, attempt, 3000);
  using silent = await floodServer(() => new Promise(() => {}));
  const { url } = silent;
  using errand = await cappedAgent({ cron: { script_timeout_seconds: 1 }, terminal: { timeout: 1 } });
  writeFiles(errand.home, { 'scripts/stalls.sh': stalls });
  for (const [limit, refusal, job] of [
    ["A job's time", /stopped after 1s/, { command: stalls, limits: { time: '1s' } }],
    ["A script's time", /ran out of time/, { script: 'stalls.sh', no_agent: true }],
    ["A check's time", /ran out of time/, { command, check: [{ command: { run: stalls, timeout: '1s' } }] }],
    ["An HTTP target's time", /within 1s/, { command, deliver: [{ http: { url, timeout: '1s' } }] }],
    ["An HTTP probe's time", /within 1s/, { command, check: [{ http: { url, contains: 'Done', timeout: '1s' } }] }],
  ])
    await stopped(limit, refusal, await errand.job(job));
  await stopped("A terminal command's time", /after 1s/, errand.tool('terminal', { command: stalls }));

  using model = await cappedAgent({ model: { provider: 'custom', default: 'mute', base_url: url, timeout: '1s' } });
  await stopped("A model's silence", /sent nothing for 1s/, model.chat);
  using mcp = await cappedAgent({ mcp_servers: { mute: { url, connect_timeout: 1 } } });
  await stopped("An MCP server's start", /no answer within 1s/, () => mcp.says(['tools', 'list']));
}

export async function budgetLimits() {
  await dailyLimits();
  await timeLimits();
}
