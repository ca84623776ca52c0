import { distance } from 'fastest-levenshtein';

function closest(typed: string, known: Iterable<string>): string | undefined {
  const word = typed.toLowerCase().slice(0, 100);
  let best: string | undefined;
  let bestDistance = word.length < 4 ? 2 : Math.max(3, word.length / 3);
  for (const candidate of known) {
    const apart = distance(word, candidate.toLowerCase());
    if (apart < bestDistance) [best, bestDistance] = [candidate, apart];
  }
  return best;
}

/** `Did you mean "x"?` when one name is close, else `otherwise`. */
export function didYouMean(typed: string, known: Iterable<string>, otherwise = ''): string {
  const match = closest(typed, known);
  return match === undefined ? otherwise : `Did you mean "${match}"?`;
}
