import { withParams } from '../lib/url.ts';
import { call } from './http.ts';
import type { Page } from './types.ts';

interface FetchOptions<Item> {
  limit: number;
  /** The pages from the previous fetch. */
  cached: Page<Item>[];
  hasChanged?: (item: Item) => boolean;
  maxPages: number;
  signal: AbortSignal;
}

/** Fetches an append-only list. Of the cached pages, only the last and those that changed are fetched again. */
export async function fetchPages<Item>(path: string, options: FetchOptions<Item>): Promise<Page<Item>[]> {
  const { limit, cached, hasChanged = () => false, maxPages, signal } = options;
  const pages: Page<Item>[] = [];
  for (let cursor: string | null = ''; cursor !== null && pages.length < maxPages; ) {
    const old = cached[pages.length];
    const isCurrent = old?.next_cursor && !old.items.some(hasChanged);
    const page: Page<Item> = isCurrent ? old : await call('GET', withParams(path, { limit, cursor }), { signal });
    pages.push(page);
    cursor = page.next_cursor;
  }
  return pages;
}
