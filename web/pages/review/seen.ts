import { useMemo } from 'react';
import { storedSignal, useSignal } from '../../lib/signal.ts';

/** The digests of this many results take 450 kB. The oldest are forgotten first. */
const MAX_SEEN = 50_000;

/** The digests of the results that were seen in this browser, in any batch, oldest first. */
const stored = storedSignal('sluice.seen');

const parse = (text: string | null): string[] => (text ? text.split(' ') : []);

export function useSeen(): Set<string> {
  const text = useSignal(stored);
  return useMemo(() => new Set(parse(text)), [text]);
}

export function setSeen(digest: string, isSeen: boolean): void {
  const others = parse(stored.get()).filter((seen) => seen !== digest);
  stored.set((isSeen ? [...others, digest] : others).slice(-MAX_SEEN).join(' '));
}
