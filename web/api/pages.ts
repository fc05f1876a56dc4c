import { withParams } from '../lib/address.ts';
import { call } from './http.ts';
import type { Page } from './types.ts';

interface Reading<Item> {
  limit: number;
  /** The pages of the last reading. */
  known: Page<Item>[];
  hasChanged?: (item: Item) => boolean;
  maxPages: number;
  signal: AbortSignal;
}

/** Reads a list that only grows at its end. Of the pages that it knows, it asks only for the last and those that changed. */
export async function readPages<Item>(path: string, reading: Reading<Item>): Promise<Page<Item>[]> {
  const { limit, known, hasChanged = () => false, maxPages, signal } = reading;
  const pages: Page<Item>[] = [];
  for (let cursor: string | null = ''; cursor !== null && pages.length < maxPages; ) {
    const old = known[pages.length];
    const isGood = old?.next_cursor && !old.items.some(hasChanged);
    const page: Page<Item> = isGood ? old : await call('GET', withParams(path, { limit, cursor }), { signal });
    pages.push(page);
    cursor = page.next_cursor;
  }
  return pages;
}
