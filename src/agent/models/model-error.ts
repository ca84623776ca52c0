import { ErrandError, type ErrandErrorOptions, messageOf } from '../../base/errors.ts';
import { oneLine, valueAt } from '../../base/text.ts';
import { NetworkError, retryAfterMs } from '../../net/http.ts';
import type { Endpoint } from './endpoint.ts';

const OVERFLOW =
  /context[ _](length|size|window)|prompt is too long|input is too long|exceeds the maximum number of tokens|maximum prompt length/i;
const STATED_CONTEXT = /(?:"n_ctx":|context (?:length|size) (?:is |of |\()|tokens > )\s*(\d{3,8})/i;
const OUT_OF_CREDIT = /insufficient_quota|credit balance|insufficient (balance|credits)/i;

export interface ModelErrorOptions extends ErrandErrorOptions {
  status?: number;
  /** How long the provider asked to be left alone. */
  retryAfterMs?: number;
}

/** The model gave no answer. `transient` means that the same call may work later. */
export class ModelError extends ErrandError {
  readonly transient: boolean;
  readonly status: number | undefined;
  readonly retryAfterMs: number | undefined;

  constructor(message: string, transient: boolean, options: ModelErrorOptions = {}) {
    super(message, options);
    this.transient = transient;
    this.status = options.status;
    this.retryAfterMs = options.retryAfterMs;
  }
}

/** Not tried again at once, since each try would take the whole time limit. */
export class ModelSilent extends ModelError {}

export class ContextOverflow extends ModelError {
  /** The model's real context length, where its refusal states it. */
  readonly stated: number | undefined;

  constructor(model: string, stated?: number) {
    super(`The conversation does not fit in the context of ${model}${stated ? ` (${stated} tokens)` : ''}`, false, {
      fix: 'Send less at once, enable fewer toolsets, or set model.context_length to what the model really has.',
    });
    this.stated = stated;
  }
}

/** The innermost message: a library's own says less than the refused connection behind it. */
function reasonOf(error: unknown): string {
  if (error instanceof Error) return error.cause instanceof Error ? reasonOf(error.cause) : messageOf(error);
  return String(valueAt(error, 'message') ?? JSON.stringify(error));
}

/** The cause is left behind on purpose: it holds the request, and a provider's words may repeat the key. */
export function toModelError(endpoint: Endpoint, key: string | undefined, cause: unknown): ErrandError {
  if (cause instanceof ErrandError && !(cause instanceof NetworkError)) return cause;
  const {
    statusCode,
    code,
    responseBody = '',
    responseHeaders,
  } = Object(cause) as {
    statusCode?: number;
    code?: unknown;
    responseBody?: string;
    responseHeaders?: Record<string, string>;
  };
  // An error inside an HTTP 200 may carry its own status.
  const status = [statusCode, Number(code)].find((number = 0) => number >= 300 && number < 600);
  const reason = reasonOf(cause);
  const words = status && responseBody && !responseBody.includes(reason.slice(0, 12)) ? responseBody : reason;
  const said = oneLine(key && key.length > 5 ? words.replaceAll(key, '[redacted]') : words);
  const model = endpoint.model || 'the embedded model';
  const address = endpoint.baseUrl.split('?')[0] || 'this machine';
  const everything = `${reason} ${responseBody}`;
  if (status !== 429 && OVERFLOW.test(everything))
    return new ContextOverflow(model, Number(STATED_CONTEXT.exec(everything)?.[1]) || undefined);
  if (status === 401 || status === 403 || (status === 400 && /API key not valid/.test(everything))) {
    return new ModelError(`${address} ${key ? 'refused the key' : 'wants a key'} (${status}: ${said})`, false, {
      status: 401,
      fix: `Check ${endpoint.credential.source}, or run: errand setup`,
    });
  }
  if (status === undefined) {
    return new ModelError(`No answer from the model at ${address}: ${said}`, true, {
      fix: 'Check that it is running and that model.base_url in config.yaml is right.',
    });
  }
  const transient = ([408, 409, 425, 429].includes(status) || status >= 500) && !OUT_OF_CREDIT.test(everything);
  return new ModelError(`The model ${model} at ${address} answered ${status}: ${said}`, transient, {
    status,
    retryAfterMs: Number(responseHeaders?.['retry-after-ms']) || retryAfterMs(responseHeaders?.['retry-after']),
    fix: transient
      ? 'Try again later, or add fallback_providers to config.yaml.'
      : "Check the model's name, the address and your account, or run: errand setup",
  });
}
