// setTimeout fires at once when given more than this.
const LONGEST_TIMER = 2 ** 31 - 1;

/** A timeout of any length. Returns the function that cancels it. */
export function after(ms: number, callback: () => void): () => void {
  let timer: NodeJS.Timeout;
  const arm = (left: number): void => {
    timer =
      left > LONGEST_TIMER
        ? setTimeout(arm, LONGEST_TIMER, left - LONGEST_TIMER)
        : setTimeout(callback, Math.max(0, left));
  };
  arm(ms);
  return () => clearTimeout(timer);
}

/** Rejects with the signal's own reason when it aborts. */
export function sleep(ms: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const abort = (): void => {
      cancel();
      reject(signal?.reason);
    };
    const cancel = after(ms, () => {
      signal?.removeEventListener('abort', abort);
      resolve();
    });
    signal?.addEventListener('abort', abort, { once: true });
  });
}

/** What `work` gives, or undefined once the time is up or `signal` aborts. The work goes on either way. */
export function waitAtMost<T>(ms: number, signal: AbortSignal, work: Promise<T>): Promise<T | undefined> {
  return new Promise((resolve, reject) => {
    const end = (value?: T): void => {
      cancel();
      signal.removeEventListener('abort', giveUp);
      resolve(value);
    };
    const giveUp = (): void => end();
    const cancel = after(signal.aborted ? 0 : ms, giveUp);
    signal.addEventListener('abort', giveUp);
    work.then(end, (error: unknown) => {
      reject(error);
      end();
    });
  });
}

/** Runs `work` with a signal that aborts when `outer` does, or with `late()` once the time is up. */
export async function withDeadline<T>(
  ms: number,
  outer: AbortSignal | undefined,
  late: () => Error,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  outer?.throwIfAborted();
  const controller = new AbortController();
  const forward = (): void => controller.abort(outer?.reason);
  outer?.addEventListener('abort', forward, { once: true });
  const cancel = after(ms, () => controller.abort(late()));
  try {
    return await work(controller.signal);
  } catch (error) {
    throw controller.signal.aborted ? controller.signal.reason : error;
  } finally {
    cancel();
    outer?.removeEventListener('abort', forward);
  }
}

/** About a second after the first failure, then doubling up to `ceiling`. Jitter keeps retries from arriving together. */
export function backoff(failures: number, ceiling = 15 * 60_000): number {
  return Math.round(Math.min(ceiling, 1000 * 2 ** (failures - 1)) * (0.9 + Math.random() * 0.2));
}
