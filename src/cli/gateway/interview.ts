import { confirm, password, select, text } from '@clack/prompts';
import type { Config } from '../../config/config.ts';
import { telegramUserIds } from '../../config/sections/channels.ts';
import { answered } from '../questions.ts';
import { PEER_NAME, type SetupAnswers } from './setup.ts';

export type Channel = 'a2a' | 'telegram';

export function chooseChannel(): Promise<Channel> {
  return answered(select<Channel>, {
    message: 'How should this agent be reached?',
    options: [
      { value: 'a2a', label: 'A2A', hint: 'other agents call it' },
      { value: 'telegram', label: 'Telegram', hint: 'people chat with it and get its reports' },
    ],
  });
}

export async function askAboutA2a(): Promise<SetupAnswers> {
  const peer = await answered(text, {
    message: 'Name the agent that will call this one. It gets a token of its own; leave this empty for none.',
    validate: (name) => (!name || PEER_NAME.test(name) ? undefined : 'Use letters, digits, dots and hyphens.'),
  });
  const remote =
    peer && (await answered(confirm, { message: 'Does it call from another machine?', initialValue: false }));
  return { peer: peer || undefined, host: remote ? '0.0.0.0' : undefined };
}

export async function askAboutTelegram({ env }: Config): Promise<SetupAnswers> {
  const keep = env.TELEGRAM_BOT_TOKEN ? '; leave this empty to keep the present one' : '';
  const token = await answered(password, { message: `The bot's token, from @BotFather${keep}` });
  const allow = await answered(text, {
    message: 'The numeric ids of the people who may talk to it, with commas between',
    validate: (ids) => telegramUserIds.safeParse(ids ?? '').error?.issues[0]?.message,
  });
  return { token: token || undefined, allow };
}
