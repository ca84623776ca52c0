import type { Asker } from '../../runs/executor.ts';

/** Children share their parent's person, whose "yes" must answer the one question that they were shown. */
export function oneAtATime(asker: Asker): Asker {
  let last: Promise<unknown> = Promise.resolve();
  const inTurn = <T>(signal: AbortSignal, ask: () => Promise<T>): Promise<T> => {
    const start = (): Promise<T> => (signal.aborted ? Promise.reject(signal.reason) : ask());
    const answer = last.then(start, start);
    last = answer;
    return answer;
  };
  return {
    approve: (action, reason, signal) => inTurn(signal, () => asker.approve(action, reason, signal)),
    ask: (question, choices, signal) => inTurn(signal, () => asker.ask(question, choices, signal)),
  };
}
