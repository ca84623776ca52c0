import { randomUUID } from 'node:crypto';
import type { LanguageModelV4ToolCallPart } from '@ai-sdk/provider';
import { parseJson } from '../../base/parse-json.ts';
import { clip, isRecord } from '../../base/text.ts';

/** Holds arguments that were not a JSON object, so that the history stays valid and the call is refused. */
export const UNREADABLE = 'unreadable_arguments';

const OPENING = '<tool_call>';
const CLOSING = '</tool_call>';

/** Takes an object, an object encoded twice, one in a code fence, or nothing. Never guesses at a broken one. */
function readArguments(input: string): Record<string, unknown> {
  const bare = input.trim().replace(/^```(?:json)?([\s\S]*)```$/, '$1');
  const once = parseJson(bare || '{}');
  const value = typeof once === 'string' ? parseJson(once) : once;
  if (value === null) return {};
  return isRecord(value) ? value : { [UNREADABLE]: clip(input, 500) };
}

export function toolCall(
  name: string,
  input: string,
  id = `call_${randomUUID().slice(0, 8)}`,
): LanguageModelV4ToolCallPart {
  // Providers refuse a whole history for one name outside this alphabet.
  const toolName =
    name
      .trim()
      .replace(/^functions\./, '')
      .replace(/[^\w-]/g, '_')
      .slice(0, 128) || 'unnamed';
  return { type: 'tool-call', toolCallId: id, toolName, input: readArguments(input) };
}

/**
 * Calls that a server left in the text as `<tool_call>` markup. Only markup that starts a line and ends the
 * answer counts, since anywhere else the model is quoting it. Undefined when such markup is broken.
 */
export function callsInText(text: string): { text: string; calls: LanguageModelV4ToolCallPart[] } | undefined {
  const start = text.search(/^[ \t]*<tool_call>/m);
  const [before, markup] = [text.slice(0, start), text.slice(start).trim()];
  const fenced = before.split('```').length % 2 === 0;
  const followedByWords = !markup.endsWith(CLOSING) && markup.lastIndexOf(CLOSING) > markup.lastIndexOf(OPENING);
  if (start < 0 || fenced || followedByWords) return { text, calls: [] };
  const calls: LanguageModelV4ToolCallPart[] = [];
  for (const block of markup.split(OPENING).slice(1)) {
    const call = parseJson(block.replace(CLOSING, ''));
    if (!isRecord(call) || typeof call.name !== 'string') return undefined;
    calls.push(toolCall(call.name, JSON.stringify(call.arguments ?? call.parameters ?? {})));
  }
  return { text: before.trimEnd(), calls };
}
