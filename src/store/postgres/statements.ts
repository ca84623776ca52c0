import type { Execute } from './pool.ts';

/** One transaction's statements, in order whether or not they are waited for. After a failure none is sent. */
export class Statements {
  readonly execute: Execute;
  #last: Promise<unknown> = Promise.resolve();

  constructor(send: Execute) {
    this.execute = (sql, parameters) => {
      const result = this.#last.then(() => send(sql, parameters));
      this.#last = result;
      // `finished` reports it.
      result.catch(() => {});
      return result;
    };
  }

  /** Rejects with the first failure, also one that the write had caught. */
  async finished(): Promise<void> {
    await this.#last;
  }
}
