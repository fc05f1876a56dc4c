import { useState } from 'react';
import { withStorage } from '../../../lib/signal.ts';
import type { Edits } from './prompt-texts.ts';

/** Holds each batch's edits that are not applied yet. They are stored too, if they fit, to outlast a reload. */
const drafts = new Map<string, Edits>();

const keyOf = (batchId: string): string => `sluice.draft.${batchId}`;

export function draftOf(batchId: string): Edits {
  const stored = () => JSON.parse(sessionStorage.getItem(keyOf(batchId)) ?? '[]') as [string, string][];
  return drafts.get(batchId) ?? new Map(withStorage(stored));
}

/** Keeps the edits while the reader looks at jobs or other tabs. */
export function useDraft(batchId: string): [Edits, (edits: Edits) => void] {
  const [draft, setDraft] = useState(() => draftOf(batchId));
  function save(edits: Edits): void {
    setDraft(edits);
    drafts.set(batchId, edits);
    withStorage(() => {
      sessionStorage.removeItem(keyOf(batchId));
      if (edits.size > 0) sessionStorage.setItem(keyOf(batchId), JSON.stringify([...edits]));
    });
  }
  return [draft, save];
}
