import { isCancel } from '@clack/prompts';
import { ErrandError } from '../base/errors.ts';

export const stoppedByPerson = (): ErrandError => new ErrandError('Stopped, and nothing was changed');

/** Shows one of clack's prompts and returns its answer. Throws when the person cancels it. */
export async function answered<Options extends { signal?: AbortSignal }, T>(
  prompt: (options: Options) => Promise<T>,
  options: NoInfer<Options>,
): Promise<Exclude<T, symbol>> {
  // Ctrl-D closes the input without settling the prompt, which leaves the process with nothing to wait for.
  const abandoned = new AbortController();
  const abandon = (): void => abandoned.abort();
  process.once('beforeExit', abandon);
  const answer = await prompt({ ...options, signal: abandoned.signal });
  process.off('beforeExit', abandon);
  if (isCancel(answer)) throw stoppedByPerson();
  return answer as Exclude<T, symbol>;
}
