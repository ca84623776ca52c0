import { COMMANDS } from './command-list.ts';
import { globals } from './context.ts';

// These two name the profiles that they act on, and the one given with -p may not exist.
const NAMES = Object.keys(COMMANDS).filter((name) => name !== 'profile' && name !== 'import');
const QUOTED = String.raw`"(?:\\.|[^"\\])*"|'(?:'\\''|[^'])*'`;
const QUOTED_OR_COMMAND = new RegExp(String.raw`(?<![^\s(\x60])(?:${QUOTED}|errand(?= (?:${NAMES.join('|')})\b))`, 'g');

/**
 * Adds the user's `-p PROFILE` to the commands that Errand's advice suggests. Give it Errand's own words only:
 * a name inside them is in quotes, and is left alone.
 */
export function pasteable(advice: string): string {
  const profile = globals.profile?.trim() ?? '';
  if (!/^\w[\w-]*$/.test(profile)) return advice;
  return advice.replace(QUOTED_OR_COMMAND, (found) => (found === 'errand' ? `errand -p ${profile}` : found));
}
