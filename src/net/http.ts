import type { LookupAddress } from 'node:dns';
import type { IncomingHttpHeaders } from 'node:http';
import type { Readable } from 'node:stream';
import type { Dispatcher } from 'undici';
import { formatDuration, SECOND } from '../base/duration.ts';
import { codeOf, ErrandError, messageOf } from '../base/errors.ts';
import { lazy } from '../base/lazy.ts';
import { VERSION } from '../base/package.ts';
import { withDeadline } from '../base/timers.ts';
import type { UrlGuard } from './url-guard.ts';

const MOST_REDIRECTS = 5;
const DEFAULT_TIMEOUT_MS = 30 * SECOND;
const DEFAULT_MAX_BYTES = 16 * 1024 * 1024;
// Failures that come before the first byte of a request is written.
const NEVER_SENT =
  /^(ECONNREFUSED|ENOTFOUND|EAI_\w+|EADDRNOTAVAIL|UND_ERR_CONNECT_TIMEOUT|UND_ERR_INVALID_ARG|ERR_TLS_CERT\w+|ERR_SSL_WRONG_VERSION_NUMBER|\w*CERT\w*|UNABLE_TO_\w+)$/;
// undici's own limits would end a wait after 300 s, whatever the caller allowed.
const NO_HIDDEN_LIMITS = { headersTimeout: 0, bodyTimeout: 0, allowH2: false };

const undici = lazy(async () => {
  const library = await import('./undici.ts');
  const options = {
    ...NO_HIDDEN_LIMITS,
    noProxy: ['localhost,127.0.0.1,[::1]', process.env.no_proxy ?? process.env.NO_PROXY ?? ''].join(),
  };
  return {
    ...library,
    pooled: new library.EnvHttpProxyAgent(options),
    unpooled: new library.EnvHttpProxyAgent({ ...options, pipelining: 0 }),
  };
});

export async function warmUpHttp(): Promise<void> {
  await undici();
}

export class NetworkError extends ErrandError {
  /** False only when the request certainly never left. */
  readonly mayHaveArrived: boolean;

  constructor(message: string, mayHaveArrived: boolean, cause?: unknown) {
    super(message, { cause });
    this.mayHaveArrived = mayHaveArrived;
  }
}

export interface HttpRequest {
  method?: string;
  headers?: Record<string, string>;
  body?: string | Uint8Array;
  signal?: AbortSignal;
  /** Required for any URL that the operator did not write. */
  guard?: UrlGuard;
  /** A new connection: a kept-alive one that the server has just closed looks like a lost answer. */
  fresh?: boolean;
  /** A redirect is the answer, and is not followed. */
  staysPut?: boolean;
}

export interface HttpStream {
  /** After redirects. */
  url: URL;
  status: number;
  statusText: string;
  headers: IncomingHttpHeaders;
  /** Read it to its end or destroy it. */
  body: Readable;
}

export interface HttpResponse extends Omit<HttpStream, 'body'> {
  ok: boolean;
  body: Buffer;
}

function networkError(url: URL, cause: unknown): NetworkError {
  const connecting = (cause as NodeJS.ErrnoException)?.syscall === 'connect';
  const neverSent = connecting || NEVER_SENT.test(codeOf(cause) ?? '');
  return new NetworkError(
    `${neverSent ? 'cannot reach' : 'lost the connection to'} ${url.host}: ${messageOf(cause)}`,
    !neverSent,
    cause,
  );
}

async function dispatcherFor(url: URL, { guard, fresh }: HttpRequest): Promise<Dispatcher> {
  const { Agent, pooled, unpooled } = await undici();
  if (!guard || guard.trusts(url)) return fresh ? unpooled : pooled;
  const addresses = await guard.check(url);
  const first = addresses[0] as LookupAddress;
  return new Agent({
    ...NO_HIDDEN_LIMITS,
    pipelining: 0,
    connect: {
      lookup: (_, options, done) => (options.all ? done(null, addresses) : done(null, first.address, first.family)),
    },
  });
}

/** Follows a GET's redirects, and a 307 or 308 within one origin. The caller's headers never go to another origin. */
export async function openStream(address: string | URL, options: HttpRequest = {}): Promise<HttpStream> {
  const { method = 'GET', body, signal } = options;
  const start = new URL(address);
  let url = start;
  for (let redirects = 0; ; redirects++) {
    const headers = { 'user-agent': `errand/${VERSION}`, ...(url.origin === start.origin ? options.headers : {}) };
    let response: Dispatcher.ResponseData;
    try {
      const dispatcher = await dispatcherFor(url, options);
      response = await dispatcher.request({
        origin: url.origin,
        path: url.pathname + url.search,
        method,
        headers,
        body,
        signal,
      });
    } catch (cause) {
      signal?.throwIfAborted();
      throw cause instanceof ErrandError ? cause : networkError(url, cause);
    }
    const {
      statusCode: status,
      statusText,
      headers: { location },
    } = response;
    const next = typeof location === 'string' && status >= 301 && status <= 308 ? URL.parse(location, url.href) : null;
    const follows = next && !options.staysPut && (method === 'GET' || (status >= 307 && next.origin === start.origin));
    if (!follows) return { url, status, statusText, headers: response.headers, body: response.body };
    await response.body.dump();
    if (redirects === MOST_REDIRECTS)
      throw new ErrandError(`${start.host} redirects more than ${MOST_REDIRECTS} times`);
    url = next;
  }
}

async function readBody(stream: HttpStream, maxBytes = DEFAULT_MAX_BYTES): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of stream.body) {
      size += chunk.length;
      if (size > maxBytes) break;
      chunks.push(chunk);
    }
  } catch (cause) {
    throw networkError(stream.url, cause);
  }
  if (size > maxBytes)
    throw new NetworkError(`the answer from ${stream.url.host} is over the limit of ${maxBytes} bytes`, true);
  return Buffer.concat(chunks);
}

/** One whole exchange, bounded in time and size. Any status is a response; only the network throws. */
export function request(
  address: string | URL,
  options: HttpRequest & { timeoutMs?: number; maxBytes?: number } = {},
): Promise<HttpResponse> {
  const { timeoutMs = DEFAULT_TIMEOUT_MS } = options;
  const late = (): Error =>
    new NetworkError(`${new URL(address).host} did not answer within ${formatDuration(timeoutMs)}`, true);
  return withDeadline(timeoutMs, options.signal, late, async (signal) => {
    const stream = await openStream(address, { ...options, signal });
    return {
      ...stream,
      ok: stream.status >= 200 && stream.status < 300,
      body: await readBody(stream, options.maxBytes),
    };
  });
}

/** `fetch` for libraries that want one, without the built-in one's five-minute limit. */
export const patientFetch: typeof fetch = async (input, init) => {
  const { fetch, pooled } = await undici();
  return fetch(input as string, { ...(init as object), dispatcher: pooled }) as unknown as Promise<Response>;
};

/** The wait that a `Retry-After` header asks for, in seconds or as a date. */
export function retryAfterMs(header: string | string[] | null | undefined): number | undefined {
  const value = String(header ?? '').trim();
  const ms = /^\d+(\.\d+)?$/.test(value) ? Number(value) * SECOND : Date.parse(value) - Date.now();
  return Number.isFinite(ms) ? Math.max(0, Math.ceil(ms)) : undefined;
}
