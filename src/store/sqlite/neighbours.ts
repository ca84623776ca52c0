import { existsSync, type FSWatcher, readdirSync, unlinkSync, utimesSync, watch, writeFileSync } from 'node:fs';
import { join } from 'node:path';

const RING_DELAY_MS = 40;
const FALLBACK_POLL_MS = 500;

/** Tells other processes on the same SQLite file that it changed, by touching a file in a folder that they watch. */
export class Neighbours {
  readonly #folder: string;
  readonly #name = `${process.pid}-${Math.random()}`;
  readonly #bell: string;
  readonly #onChange: () => void;
  #watcher: FSWatcher | undefined;
  #poll: NodeJS.Timeout | undefined;
  #ringing: NodeJS.Timeout | undefined;
  #heard: NodeJS.Immediate | undefined;

  constructor(folder: string, onChange: () => void) {
    this.#folder = folder;
    this.#bell = join(folder, this.#name);
    this.#onChange = onChange;
  }

  listen(): void {
    if (this.#watcher || this.#poll) return;
    // A system that is out of file watches still has to notice changes.
    const poll = (): void => {
      this.#poll ??= setInterval(this.#onChange, FALLBACK_POLL_MS);
    };
    try {
      // Killed processes leave theirs behind, and a living one makes its own again.
      for (const name of readdirSync(this.#folder)) this.#remove(join(this.#folder, name));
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
    this.#remove(this.#bell);
  }

  #hear(): void {
    this.#heard ??= setImmediate(() => {
      this.#heard = undefined;
      this.#onChange();
    });
  }

  /** Making a file takes far longer than touching one, so it stays until `close`. */
  #touch(): void {
    clearTimeout(this.#ringing);
    this.#ringing = undefined;
    try {
      if (existsSync(this.#bell)) utimesSync(this.#bell, new Date(), new Date());
      else writeFileSync(this.#bell, '');
    } catch {
      // The write is already committed; a lost hint only delays others until their next look.
    }
  }

  #remove(bell: string): void {
    try {
      unlinkSync(bell);
    } catch {
      // It never rang, or another process has swept it away.
    }
  }
}
