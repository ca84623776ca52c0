import { SECOND } from '../base/duration.ts';
import { type Store, StoreUnavailable, type Tx } from '../store/store.ts';
import type { Journal } from './journal.ts';
import { type NewEvent, type Run, RunInterrupted, type Settlement } from './run.ts';
import { clearStraySends } from './sends.ts';

const NOTE_BATCH_MS = 30;

/** A run in its holder's hands. Every write carries the epoch, so one that lost the run can write nothing more. */
export class HeldRun<Input = unknown, Data = unknown> {
  /** As it was when claimed. */
  readonly run: Run<Input, Data>;
  readonly store: Store;
  /** Aborts with `RunCanceled` or `RunInterrupted`. */
  readonly signal: AbortSignal;
  /** True when the previous holder died or went silent with the run in its hands. */
  readonly takenOver: boolean;
  readonly #journal: Journal;
  readonly #controller: AbortController;
  #notes: NewEvent[] = [];
  #noteTimer: NodeJS.Timeout | undefined;
  #lastWrite: Promise<unknown> = Promise.resolve();
  #notesLost = false;
  #lastWork: ((tx: Tx) => Promise<void>) | undefined;

  constructor(journal: Journal, run: Run<Input, Data>, controller: AbortController, takenOver: boolean) {
    this.run = run;
    this.store = journal.store;
    this.signal = controller.signal;
    this.takenOver = takenOver;
    this.#journal = journal;
    this.#controller = controller;
  }

  get id(): string {
    return this.run.id;
  }

  /** Commits events, a checkpoint and whatever `work` writes, as one. */
  write<T = void>(change: { events?: NewEvent[]; data?: Data }, work?: (tx: Tx) => Promise<T>): Promise<T> {
    const notes = this.#takeNotes();
    return this.#inOrder(async () => {
      try {
        return await this.store.write(async (tx) => {
          await this.#journal.append(tx, this.run, [...notes, ...(change.events ?? [])], change.data);
          return work?.(tx) as Promise<T>;
        });
      } catch (error) {
        // The notes are not to blame when `work` fails.
        if (notes.length > 0) await this.#rescue(notes, work && !(error instanceof StoreUnavailable), error);
        throw error;
      }
    });
  }

  /** Adds an event to the next write, which comes within a few milliseconds. Not for intents. */
  note(event: NewEvent): void {
    this.#notes.push(event);
    // A failure reaches the handler through its signal.
    this.#noteTimer ??= setTimeout(() => this.write({}).catch(() => {}), NOTE_BATCH_MS);
  }

  /** Streams reply text as `text` events, joining pieces that share a commit. */
  noteText(text: string): void {
    const last = this.#notes.at(-1);
    if (last?.type === 'text') (last.data as { text: string }).text += text;
    else this.note({ type: 'text', data: { text } });
  }

  /** Commits `work` with the settlement, whichever that is, in place of a commit of its own. Not for intents. */
  writeOnSettling(work: (tx: Tx) => Promise<void>): void {
    this.#lastWork = work;
  }

  /** Undefined when the run was lost to another holder. It may be called again after a failure. */
  settle(settlement: Settlement<Data>): Promise<Run | undefined> {
    const notes = this.#takeNotes();
    return this.#inOrder(async () => {
      const holed = this.#notesLost && (settlement.state === 'completed' || settlement.state === 'waiting');
      const to: Settlement<Data> = holed ? { state: 'queued', wakeAt: this.store.now() + SECOND } : settlement;
      const noted = notes.length > 0 ? { ...to, events: [...notes, ...(to.events ?? [])] } : to;
      try {
        return await this.store.write(async (tx) => {
          const run = await this.#journal.move(tx, this.run, noted);
          if (!run) await clearStraySends(tx, this.id, this.run.holder as string);
          else if (this.#lastWork) await this.#lastWork(tx);
          return run;
        });
      } catch (error) {
        this.#notes.unshift(...notes);
        // It may be to blame, and the run must still be able to settle as failed.
        if (!(error instanceof StoreUnavailable)) this.#lastWork = undefined;
        throw error;
      }
    });
  }

  /** Without these notes the stored text would have a hole in it, so failing that, the run is left to start again. */
  async #rescue(notes: NewEvent[], worthTrying: boolean | undefined, cause: unknown): Promise<void> {
    try {
      if (!worthTrying) throw cause;
      await this.store.write((tx) => this.#journal.append(tx, this.run, notes));
    } catch (error) {
      this.#notesLost = true;
      this.#controller.abort(new RunInterrupted('A write failed', { cause: error }));
    }
  }

  #takeNotes(): NewEvent[] {
    clearTimeout(this.#noteTimer);
    this.#noteTimer = undefined;
    return this.#notes.splice(0);
  }

  // On a pool of connections, two writes in flight could commit in either order.
  #inOrder<T>(start: () => Promise<T>): Promise<T> {
    const write = this.#lastWrite.then(start, start);
    this.#lastWrite = write;
    return write;
  }
}
