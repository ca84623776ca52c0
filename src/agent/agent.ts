import type { Executor, Reply, Turn } from '../runs/executor.ts';
import { Conversation } from './conversation.ts';
import { type PromptParts, systemPrompt, today } from './prompt.ts';
import { requireSkills } from './skills.ts';
import { type LoopParts, TurnLoop } from './turn-loop.ts';

export interface AgentParts extends LoopParts, PromptParts {}

/**
 * The built-in agent. It journals `text`, `text-reset`, `tool-call` and `tool-result` events, and takes
 * an interrupted turn up again from the session's stored messages.
 */
export class Agent implements Executor {
  readonly #parts: AgentParts;

  constructor(parts: AgentParts) {
    this.#parts = parts;
  }

  /** Throws when a turn like this cannot succeed. Spends nothing. */
  async preflight(turn: Pick<Turn, 'platform' | 'model' | 'skills' | 'toolsets'>): Promise<void> {
    this.#parts.models.preflight(turn.model);
    requireSkills(this.#parts.config, turn.skills, turn.platform);
    this.#parts.toolsets.requireKnown(turn.toolsets);
  }

  /** Loads what a first turn would otherwise wait for. */
  async warmUp(platform: string): Promise<void> {
    const { config, models, toolsets } = this.#parts;
    await Promise.all([models.warmUp(), toolsets.warmUp(platform)]);
    today(config);
  }

  async execute(turn: Turn): Promise<Reply> {
    const parts = this.#parts;
    const [conversation, system, tools] = await Promise.all([
      Conversation.open(turn),
      systemPrompt(parts, turn),
      parts.toolsets.toolsFor(turn),
    ]);
    // An earlier holder may have streamed part of an answer.
    if (turn.run.run.epoch > 1 || conversation.resumedAt) turn.run.note({ type: 'text-reset' });
    return new TurnLoop(parts, turn, conversation, system, tools).run();
  }
}
