import type { BotAddress } from '../../net/telegram/api.ts';
import type { ChatParts } from '../conversation.ts';
import { Access } from './access.ts';
import { updateHandler } from './handler.ts';
import { followHome } from './home.ts';
import { CONTROL_RUN, MESSAGE_RUN, REPLY_RUN, SPENT_BUTTONS_RUN } from './kinds.ts';
import { poll } from './poll.ts';
import { replyHandler } from './replies.ts';
import { spentButtonsHandler } from './spent-buttons.ts';

const RUNS_AT_ONCE = 16;

/** Starts without waiting for Telegram, so that its being away keeps no job from running. */
export async function startChannel(
  parts: ChatParts,
  bot: BotAddress,
): Promise<{ pause(): void; stop(): Promise<void> }> {
  const { runner, store, log } = parts;
  const access = new Access(parts.config);
  if (access.users.length + access.openGroups.length === 0)
    log.warn({ fix: 'errand gateway setup telegram --allow USER_ID' }, 'nobody may talk to the Telegram bot yet');
  for (const kind of [MESSAGE_RUN, CONTROL_RUN])
    runner.handle(kind, async () => updateHandler(parts, access), RUNS_AT_ONCE);
  runner.handle(REPLY_RUN, async () => replyHandler(parts), RUNS_AT_ONCE);
  runner.handle(SPENT_BUTTONS_RUN, async () => spentButtonsHandler(parts), RUNS_AT_ONCE);
  const stopFollowing = store.dialect === 'postgres' ? await followHome(parts) : undefined;
  const paused = new AbortController();
  const polling = poll(parts, bot, access, paused.signal);
  return {
    pause: () => paused.abort(),
    stop() {
      paused.abort();
      stopFollowing?.();
      return polling;
    },
  };
}
