import { distance } from 'fastest-levenshtein';

/** The candidate that `word` is most likely a slip for, or nothing when none is close. */
export function nearest(word: string, candidates: readonly string[]): string | undefined {
  const tolerance = Math.max(2, Math.floor(word.length / 3));
  const [best] = candidates
    .map((candidate) => ({ candidate, edits: distance(word.toLowerCase(), candidate.toLowerCase()) }))
    .sort((a, b) => a.edits - b.edits);
  return best && best.edits <= tolerance ? best.candidate : undefined;
}
