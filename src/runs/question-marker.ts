/** On A2A, a reply that opens with this, in any letter case, is a question for the caller. */
export const QUESTION_MARKER = '[INPUT_REQUIRED]';

const openingOf = (text: string): string => text.trimStart().slice(0, QUESTION_MARKER.length).toUpperCase();

/** What follows the marker in a reply that opens with it. */
export function questionIn(reply: string): string | undefined {
  return openingOf(reply) === QUESTION_MARKER ? reply.trimStart().slice(QUESTION_MARKER.length).trimStart() : undefined;
}

/** Whether a reply that starts like this is a question, or could still become one. */
export function mayBeQuestion(start: string): boolean {
  return QUESTION_MARKER.startsWith(openingOf(start));
}
