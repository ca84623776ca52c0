import { modelEvent } from '../../support/model.ts';
import { cappedHome } from './capped.ts';
import { after, asEvents, flood, floodServer } from './floods.ts';
import { refused } from './verdicts.ts';

export async function modelLimits() {
  const endlessEvent = () => asEvents(after('data: ', flood()));
  const longAnswer = () => asEvents(flood(modelEvent({ content: 'words '.repeat(10_000) })));
  for (const [limit, refusal, api_mode, answer] of [
    ["A model's answer, 8 MiB", /over 8 MiB/, 'chat_completions', longAnswer],
    ["One event of a model's stream, 16 MiB", /over 16 MiB/, 'chat_completions', endlessEvent],
    ["The same in Anthropic's protocol, 64 MiB", /size of 67108864/, 'anthropic_messages', endlessEvent],
    ["A model's error, 16 MiB", /over 16 MiB/, 'chat_completions', () => ({ status: 400 })],
  ]) {
    using server = await floodServer(answer);
    const model = { provider: 'custom', default: 'stand-in', base_url: `${server.url}/v1`, api_mode, max_retries: 0 };
    const errand = cappedHome({ config: { model } });
    await refused(limit, refusal, () => errand.says(['chat', '-q', 'Go on.']));
  }
}
