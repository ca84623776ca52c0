import { type FSWatcher, rmSync, watch, writeFileSync } from 'node:fs';
import { join } from 'node:path';

const RING_DELAY_MS = 40;
const FALLBACK_POLL_MS = 500;

/** Tells other processes on the same SQLite file that it changed, by touching a file in a folder that they watch. */
export class Neighbours {
  readonly #folder: string;
  readonly #name = `${process.pid}-${Math.random()}`;
  readonly #onChange: () => void;
  #watcher: FSWatcher | undefined;
  #poll: NodeJS.Timeout | undefined;
  #ringing: NodeJS.Timeout | undefined;
  #heard: NodeJS.Immediate | undefined;

  constructor(folder: string, onChange: () => void) {
    this.#folder = folder;
    this.#onChange = onChange;
  }

  listen(): void {
    if (this.#watcher || this.#poll) return;
    // A system that is out of file watches still has to notice changes.
    const poll = (): void => {
      this.#poll ??= setInterval(this.#onChange, FALLBACK_POLL_MS);
    };
    try {
      this.#watcher = watch(this.#folder, (_, name) => name !== this.#name && this.#hear()).on('error', poll);
    } catch {
      poll();
    }
  }

  /** Many commits in a row ring once. */
  ring(): void {
    this.#ringing ??= setTimeout(() => this.#touch(), RING_DELAY_MS);
  }

  close(): void {
    this.#watcher?.close();
    clearInterval(this.#poll);
    clearImmediate(this.#heard);
    if (this.#ringing) this.#touch();
  }

  #hear(): void {
    this.#heard ??= setImmediate(() => {
      this.#heard = undefined;
      this.#onChange();
    });
  }

  #touch(): void {
    clearTimeout(this.#ringing);
    this.#ringing = undefined;
    const bell = join(this.#folder, this.#name);
    try {
      writeFileSync(bell, '');
      rmSync(bell);
    } catch {
      // The write is already committed; a lost hint only delays others until their next look.
    }
  }
}
