import type { Models } from '../agent/models/models.ts';
import { exactly } from '../agent/toolset-list.ts';
import type { Origin } from '../jobs/blocks.ts';
import type { Jobs } from '../jobs/jobs.ts';
import type { JobParts } from '../jobs/parts.ts';
import type { Turn } from '../runs/executor.ts';

/** A chat can manage jobs, so it needs what they need. */
export interface ChatParts extends JobParts {
  models: Models;
  jobs: Jobs;
}

/** What a chat carries from one turn to the next. Slash commands change it in place. */
export type Conversation = Pick<Turn, 'session' | 'model' | 'toolsets' | 'skills'>;

/** Where a slash command was typed. */
export interface Chat {
  parts: ChatParts;
  platform: string;
  conversation: Conversation;
  signal: AbortSignal;
  /** The surface's own commands, beside the shared ones. */
  ownCommands: Commands;
  /** Absent in a terminal. */
  origin?: Origin;
  /** Who owns the jobs made here, when that is not the operator. */
  member?: string | undefined;
  /** Every command may be used when this is absent. */
  permits?(command: string): boolean;
  /** Stops the turns that are under way or waiting, and says how many there were. */
  stop(): Promise<number>;
}

/** The toolsets of the chat's next turn. Whoever is denied /cron cannot manage jobs through the agent either. */
export function toolsetsOf({ parts, platform, conversation, permits }: Chat): string[] | undefined {
  if (permits?.('cron') ?? true) return conversation.toolsets;
  return exactly(parts.toolsets.enabled(platform, conversation.toolsets), ['cronjob']);
}

export interface SlashCommand {
  summary: string;
  /** The arguments, as /help shows them. */
  usage?: string;
  /** Returns what to show. */
  run(chat: Chat, argument: string): string | Promise<string>;
}

export type Commands = Readonly<Record<string, SlashCommand>>;
