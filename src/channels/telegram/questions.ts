import { formatDuration } from '../../base/duration.ts';
import { ErrandError } from '../../base/errors.ts';
import { newId } from '../../base/ids.ts';
import { oneLine } from '../../base/text.ts';
import type { Asker } from '../../runs/executor.ts';
import type { HeldRun } from '../../runs/held-run.ts';
import type { Journal } from '../../runs/journal.ts';
import { toRun } from '../../runs/run.ts';
import { deleteNote, readNotes, writeNote } from '../../store/notes.ts';
import type { Tx } from '../../store/store.ts';
import { parseCommand } from '../commands/interpret.ts';
import type { ChatParts } from '../conversation.ts';
import type { Incoming } from './incoming.ts';
import { postReply, REPLY_KEYS } from './replies.ts';
import { retireButtons } from './spent-buttons.ts';

const SCOPE = 'telegram questions';
export const [APPROVE, DENY] = ['Approve', 'Deny'];

/** Kept in the store, as the answer may reach another node than the one that asks. */
export interface Question extends Pick<Incoming, 'conversation' | 'chat' | 'thread'> {
  id: string;
  run: string;
  epoch: number;
  approval: boolean;
  choices: string[];
  answer?: string;
}

const replyKeyOf = ({ id }: Question): string => `question/${id}`;

async function closeQuestion(journal: Journal, tx: Tx, question: Question): Promise<void> {
  await deleteNote(tx, SCOPE, question.id);
  if (question.choices.length > 0) await retireButtons(journal, tx, REPLY_KEYS + replyKeyOf(question));
}

/** Gives the oldest open question that `pick` has an answer for its answer. A dead holder's questions are dropped. */
export function answerQuestion(
  { store, journal }: ChatParts,
  pick: (question: Question) => string | undefined,
): Promise<Question | undefined> {
  return store.write(async (tx) => {
    await tx.lock(SCOPE);
    for (const question of (await readNotes<Question>(tx, SCOPE)).values()) {
      const run = await journal.get(question.run, tx);
      const live = run?.state === 'running' && run.epoch === question.epoch;
      if (!live) await closeQuestion(journal, tx, question);
      const answer = live && question.answer === undefined ? pick(question) : undefined;
      if (answer === undefined) continue;
      await writeNote(tx, SCOPE, question.id, { ...question, answer });
      tx.signal('run', question.run);
      return { ...question, answer };
    }
    return undefined;
  });
}

/** Asks in the chat that a turn came from, and waits for a button, a command or a typed answer. */
export class ChatAsker implements Asker {
  readonly #parts: ChatParts;
  readonly #held: HeldRun<Incoming>;
  readonly #patienceMs: number;

  constructor(parts: ChatParts, held: HeldRun<Incoming>) {
    this.#parts = parts;
    this.#held = held;
    this.#patienceMs = parts.config.settings.approvals.timeout;
  }

  async approve(action: string, reason: string, signal: AbortSignal): Promise<boolean> {
    const text = `The agent wants to do this (${reason}):\n\n${action}\n\nPress a button, or send /approve or /deny.`;
    return (await this.#put(text, { approval: true, choices: [APPROVE, DENY] }, signal)) === APPROVE;
  }

  async ask(question: string, choices: string[], signal: AbortSignal): Promise<string> {
    const text = [question, ...choices.map((choice, at) => `${at + 1}. ${choice}`)].join('\n');
    const answer = await this.#put(text, { approval: false, choices }, signal);
    if (answer === undefined) throw new ErrandError(`Nobody answered within ${formatDuration(this.#patienceMs)}`);
    await this.#held.write({ events: [{ type: 'answer', data: { question, answer } }] });
    return answer;
  }

  async #put(
    text: string,
    form: Pick<Question, 'approval' | 'choices'>,
    signal: AbortSignal,
  ): Promise<string | undefined> {
    const { store, journal } = this.#parts;
    const { id: run, epoch, input } = this.#held.run;
    const { conversation, chat, thread } = input;
    const question: Question = { ...form, id: newId(), run, epoch, conversation, chat, thread };
    const buttons = form.choices.map((choice, at) => ({
      text: oneLine(choice, 60) || '…',
      data: `answer:${question.id}:${at}`,
    }));
    using watch = store.signals.watch('run');
    const since = await this.#held.write({}, async (tx) => {
      await writeNote(tx, SCOPE, question.id, question);
      // Plain, so that what is approved is what is shown.
      await postReply(this.#parts, tx, input, { key: replyKeyOf(question), text, buttons, plain: true });
      const newest = tx.db.selectFrom('runs').select('seq').orderBy('seq', 'desc');
      return (await newest.limit(1).executeTakeFirstOrThrow()).seq;
    });
    const deadline = store.now() + this.#patienceMs;
    try {
      for (;;) {
        signal.throwIfAborted();
        const pressed = (await readNotes<Question>(store, SCOPE)).get(question.id)?.answer;
        const answer = pressed ?? (form.approval ? undefined : await this.#takeTyped(question, since));
        if (answer !== undefined || store.now() >= deadline) return answer;
        await watch.next(signal, deadline - store.now());
      }
    } finally {
      await store.write((tx) => closeQuestion(journal, tx, question));
    }
  }

  /** A typed answer is an ordinary message that waits behind this turn. If nobody takes it, it becomes the next turn. */
  async #takeTyped({ conversation, choices }: Question, since: number): Promise<string | undefined> {
    const { store, journal } = this.#parts;
    const waiting = await store.db
      .selectFrom('runs')
      .selectAll()
      .where('lane', '=', conversation)
      .where('wake_at', 'is not', null)
      .where('seq', '>', since)
      .orderBy('seq')
      .execute();
    const typed = waiting.map(toRun<Incoming, unknown>).find(({ input }) => input.text && !parseCommand(input.text));
    const take = (tx: Tx): Promise<unknown> =>
      journal.move(tx, typed as NonNullable<typeof typed>, { state: 'completed' });
    if (!typed || !(await this.#held.write({}, take))) return undefined;
    const { text } = typed.input;
    return (/^\d+$/.test(text) && choices[Number(text) - 1]) || text;
  }
}
