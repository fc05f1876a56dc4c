// A transcript is a list with one item for each entry: the entry's JSON, a block (see transcript-blocks.ts) that starts
// with the entry, or the entry's distance from the block that holds it.
import type { Redis } from 'ioredis';
import type { Entry } from '../../jobs/conversation/transcript.ts';
import { key } from '../keys.ts';
import type { Page, PageRequest } from '../pages.ts';
import type { RunScript } from '../scripts.ts';
import type { FencedJobId } from './queue.ts';
import { compress, decodeBlock, decompress, encodeBlock, isBlock } from './transcript-blocks.ts';

/** A page ends before the entry that would take it over this size, unless that is its first. */
export const MAX_PAGE_BYTES = 4 * 2 ** 20;
/** The sizes of items are unknown until they are read, so few are read at a time. */
const ITEMS_PER_READ = 16;

export async function readTranscript(
  redis: Redis,
  id: string,
  { limit, after = 0 }: PageRequest,
): Promise<Page<Entry>> {
  const items: Entry[] = [];
  let bytes = 0;
  for await (const line of linesOf(redis, id, after)) {
    bytes += Buffer.byteLength(line);
    const isFull = items.length === limit || (items.length > 0 && bytes > MAX_PAGE_BYTES);
    if (isFull) return { items, next: after + items.length };
    items.push(JSON.parse(line) as Entry);
  }
  return { items, next: undefined };
}

async function* linesOf(redis: Redis, id: string, from: number): AsyncGenerator<string> {
  const list = key('job', id, 'transcript');
  const required = (stored: Buffer | null): Buffer => {
    if (!stored) throw new Error(`The transcript of ${id} expired while it was being read.`);
    return stored;
  };
  async function readText(digest: string): Promise<string> {
    const batchId = (await redis.hget(key('job', id), 'batch_id')) ?? '';
    return decompress(required(await redis.hgetBuffer(key('batch', batchId, 'texts'), digest)));
  }
  /** Returns the entry at `position`, and those that follow it in its block. */
  async function linesFrom(item: Buffer, position: number): Promise<string[]> {
    if (isBlock(item)) return decodeBlock(item, readText);
    const text = item.toString();
    if (text.startsWith('{')) return [text];
    const distance = Number(text);
    const block = required(await redis.lindexBuffer(list, position - distance));
    return (await decodeBlock(block, readText)).slice(distance);
  }

  for (let position = from; ; ) {
    const start = position;
    const items = await redis.lrangeBuffer(list, start, start + ITEMS_PER_READ - 1);
    for (let item = items[0]; item; item = items[position - start]) {
      const lines = await linesFrom(item, position);
      yield* lines;
      position += lines.length;
    }
    if (items.length < ITEMS_PER_READ) return;
  }
}

/** The last entries of a transcript, which are saved and not yet compressed. */
export interface Tail {
  from: number;
  lines: string[];
  /** Parts of `lines` that other jobs of the batch are likely to have too. The batch stores each once. */
  sharedTexts: Set<string>;
}

/** Replaces a transcript's tail with one block. It does nothing if the attempt has lost the job. */
export async function compressTail(run: RunScript, { id, fence }: FencedJobId, tail: Tail): Promise<void> {
  const { block, texts } = await encodeBlock(tail.lines, tail.sharedTexts);
  const args = { id, fence, from: tail.from, count: tail.lines.length, digests: [...texts.keys()] };
  const send = (...compressedTexts: Buffer[]) =>
    run<string>('jobs/compress-transcript', args, block, ...compressedTexts);
  if ((await send()) === 'needs_texts') await send(...(await Promise.all([...texts.values()].map(compress))));
}
