import { standInModel } from '../../support/model.ts';
import { toolCall } from './agent.ts';
import { cappedHome } from './capped.ts';
import { refused } from './verdicts.ts';

const SLEEPER = toolCall('terminal', { command: 'sleep 20', background: true });

/** Eight subtasks start eight processes each and stay open. Only then does a ninth ask for one. */
export async function backgroundLimits() {
  const [full, asked, answered] = [Promise.withResolvers(), Promise.withResolvers(), Promise.withResolvers()];
  const tasks = [...Array(8).fill({ goal: 'Fill up.' }), { goal: 'One more.' }];
  let running = 0;
  async function* answer(messages) {
    const goal = messages.find(({ role }) => role === 'user').content;
    const results = messages.filter(({ role }) => role === 'tool').map(({ content }) => content);
    if (results.length === 0) {
      if (goal.includes('One more.')) yield await asked.promise.then(() => SLEEPER);
      else yield goal.includes('Fill up.') ? SLEEPER.repeat(8) : toolCall('delegate_task', { tasks });
      return;
    }
    if (goal.includes('One more.')) answered.resolve(`${running} running. ${results}`);
    running += results.filter((result) => result.includes('"running"')).length;
    if (running === 64) full.resolve();
    yield await answered.promise.then(() => 'Done.');
  }
  using model = await standInModel((body) => answer(JSON.parse(body).messages));
  const config = { platform_toolsets: { cli: ['terminal', 'delegation'] }, delegation: { max_concurrent_children: 9 } };
  const chat = cappedHome({ model, config }).says(['chat', '-q', 'Go on.']);
  await Promise.race([full.promise, chat]);
  await refused('Background processes in a profile, 64', /^64 running.*Too many background/, () => {
    asked.resolve();
    return Promise.race([answered.promise, chat]);
  });
  await chat;
}
