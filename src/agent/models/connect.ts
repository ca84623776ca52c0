import type { LanguageModelV4 } from '@ai-sdk/provider';
import type { Endpoint } from './endpoint.ts';
import { fetchFor } from './exchange.ts';

export type Connection = Pick<LanguageModelV4, 'modelId' | 'doStream'>;

type Body = Record<string, unknown>;

function chatBody({ provider, model, settings }: Endpoint, { max_tokens: limit, ...body }: Body): Body {
  return {
    ...body,
    [provider === 'openai' ? 'max_completion_tokens' : 'max_tokens']: limit,
    // Claude caches a prompt only when asked to; OpenRouter's other models do so by themselves.
    ...(provider === 'openrouter' && model.startsWith('anthropic/') && { cache_control: { type: 'ephemeral' } }),
    ...(settings.streaming === false && { stream: false, stream_options: undefined }),
  };
}

/** For every protocol but the embedded model's. */
export async function connect(endpoint: Endpoint, key: string | undefined): Promise<Connection> {
  const { protocol, model, baseUrl, settings } = endpoint;
  // Given no key at all, these libraries would take one from the process's environment.
  const options = {
    baseURL: baseUrl.split('?')[0] as string,
    apiKey: key ?? 'none',
    headers: settings.extra_headers,
    fetch: fetchFor(endpoint),
  };
  if (protocol === 'anthropic') return (await import('@ai-sdk/anthropic')).createAnthropic(options)(model);
  if (protocol === 'gemini') return (await import('@ai-sdk/google')).createGoogleGenerativeAI(options)(model);
  if (protocol === 'responses') return (await import('@ai-sdk/openai')).createOpenAI(options).responses(model);
  const [{ createOpenAICompatible }, { regularChatStream }] = await Promise.all([
    import('@ai-sdk/openai-compatible'),
    import('./chat-wire.ts'),
  ]);
  return createOpenAICompatible({
    ...options,
    apiKey: key,
    name: 'custom',
    includeUsage: true,
    transformRequestBody: (body) => chatBody(endpoint, body),
    fetch: fetchFor(endpoint, regularChatStream),
  })(model);
}
