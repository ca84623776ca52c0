import { confirm, intro, log, password, select, text } from '@clack/prompts';
import { providerKey } from '../../agent/models/credentials.ts';
import { PROVIDERS } from '../../agent/models/providers.ts';
import { ErrandError, explain } from '../../base/errors.ts';
import { forTerminal } from '../../base/text.ts';
import type { Config } from '../../config/config.ts';
import { answered, stoppedByPerson } from '../questions.ts';
import { type Answers, type SavedModel, setUpModel } from './set-up-model.ts';

const LABELS: Record<string, string> = {
  local: 'Embedded model (no key; a download of about 1.1 GB)',
  anthropic: 'Anthropic',
  openai: 'OpenAI',
  openrouter: 'OpenRouter',
  gemini: 'Google Gemini',
  deepseek: 'DeepSeek',
  ollama: 'Ollama',
  llamacpp: 'llama.cpp server',
  vllm: 'vLLM',
  lmstudio: 'LM Studio',
  custom: 'Another OpenAI-compatible endpoint',
};

const needed = (value: string | undefined): string | undefined => (value?.trim() ? undefined : 'This is needed.');

async function ask({ env }: Config, earlier: Answers): Promise<Answers> {
  const options = Object.entries(LABELS).map(([value, label]) => {
    const found = providerKey(env, value);
    return { value, label, hint: found && `${found.source} is set` };
  });
  const initialValue = earlier.provider ?? options.find(({ hint }) => hint)?.value;
  const provider = await answered(select<string>, { message: 'Which model provider?', options, initialValue });
  if (provider === 'local') return { provider };
  const known = PROVIDERS.get(provider);
  const before = earlier.provider === provider ? earlier : {};
  const line = async (message: string, initial: string | undefined): Promise<string> =>
    (await answered(text, { message, initialValue: initial, validate: needed })).trim();
  const hosted = Boolean(known?.keys.length);
  const baseUrl = hosted ? undefined : await line('Its address', before.baseUrl ?? known?.baseUrl);
  const model = await line('Which model?', before.model ?? known?.model);
  const found = providerKey(env, provider);
  const message = found ? `Its key (Enter keeps ${found.source})` : hosted ? 'Its key' : 'Its key (Enter for none)';
  const apiKey = await answered(password, { message, validate: hosted && !found ? needed : undefined });
  return { provider, baseUrl, model, apiKey: apiKey?.trim() || undefined };
}

/** Asks until a model answers or the person gives up. */
export async function interview(config: Config): Promise<SavedModel> {
  intro('Choose the model that Errand uses');
  for (let answers: Answers = {}; ; ) {
    answers = await ask(config, answers);
    try {
      return await setUpModel(config, answers, log.step);
    } catch (error) {
      if (!(error instanceof ErrandError)) throw error;
      log.error(forTerminal(explain(error)));
      if (!(await answered(confirm, { message: 'Try again?' }))) throw stoppedByPerson();
    }
  }
}
