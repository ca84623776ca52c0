import { SECOND } from '../../base/duration.ts';
import { explain } from '../../base/errors.ts';
import { oneLine } from '../../base/text.ts';
import { grantsFor } from '../../config/grants.ts';
import { homeFolder } from '../../config/home.ts';
import { callBot } from '../../net/telegram/api.ts';
import { requireBot } from '../../net/telegram/bot.ts';
import type { HeldRun } from '../../runs/held-run.ts';
import { toolsetsOf } from '../conversation.ts';
import type { TelegramChat } from './commands.ts';
import type { Incoming } from './incoming.ts';
import { ChatAsker } from './questions.ts';
import { contextOf } from './reports.ts';

/** Telegram shows "typing" for five seconds at most. */
const TYPING_EVERY_MS = 4.5 * SECOND;

function showTyping({ parts: { config, log }, incoming: { chat, thread } }: TelegramChat): Disposable {
  const [bot, over] = [requireBot(config), new AbortController()];
  const action = { chat_id: Number(chat), message_thread_id: Number(thread) || undefined, action: 'typing' } as const;
  const show = (): void =>
    void callBot(bot, 'sendChatAction', action, { signal: over.signal }).catch((error: unknown) =>
      log.debug({ error: explain(error) }, 'cannot show typing'),
    );
  const timer = setInterval(show, TYPING_EVERY_MS);
  show();
  return {
    [Symbol.dispose]() {
      clearInterval(timer);
      over.abort();
    },
  };
}

/** An answer that came just before a restart may not have reached the model. */
async function earlierAnswers({ parts }: TelegramChat, held: HeldRun): Promise<string[]> {
  const events = held.run.epoch > 1 ? await parts.journal.events(held.id) : [];
  return events.flatMap(({ type, data }) =>
    type === 'answer' ? `The user has answered: ${JSON.stringify(data)}` : [],
  );
}

/** The agent's reply to one message. */
export async function askAgent(
  chat: TelegramChat,
  held: HeldRun<Incoming>,
  asked: string,
  lastTurnAt: number | undefined,
): Promise<string> {
  const { parts, incoming, conversation, origin, member } = chat;
  const { config, agent } = parts;
  const workdir = homeFolder(config.home, 'workspace');
  const text = [
    ...(await contextOf(parts, incoming, lastTurnAt)),
    ...(incoming.hasMedia ? ['[A file came with this message. You cannot open it.]'] : []),
    incoming.inGroup ? `${oneLine(incoming.name, 64)}: ${asked}` : asked,
  ].join('\n\n');
  const setting = `You are in a Telegram ${incoming.inGroup ? 'group, where each message starts with the name that its sender chose' : 'chat'}. Bold, italics and code show; tables do not.`;
  using _typing = showTyping(chat);
  const reply = await agent.execute({
    ...conversation,
    toolsets: toolsetsOf(chat),
    id: held.id,
    run: held,
    signal: held.signal,
    platform: 'telegram',
    caller: member ?? held.run.owner,
    text,
    instructions: [setting, ...(await earlierAnswers(chat, held))].join('\n'),
    metadata: { origin },
    workdir,
    grants: grantsFor(config, { platform: 'telegram', workdir }),
    asker: new ChatAsker(parts, held),
  });
  return reply.text.trim() || 'The agent finished without a reply.';
}
