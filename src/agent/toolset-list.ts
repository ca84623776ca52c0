import { NO_MCP, NO_NOTEPAD, type Toolset } from './toolsets.ts';

/** A list that names these toolsets and no more. One that names no MCP server would otherwise stand for them all. */
export function exactly(toolsets: readonly Toolset[], without: readonly string[]): string[] {
  const kept = toolsets.filter(({ name }) => !without.includes(name));
  return [
    ...kept.map(({ name }) => name),
    ...(kept.some(({ server }) => server) ? [] : [NO_MCP]),
    ...(without.includes('notepad') ? [NO_NOTEPAD] : []),
  ];
}
