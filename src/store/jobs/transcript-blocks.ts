// A block is a run of a transcript's entries, compressed together. Later entries repeat much of the earlier ones, such
// as a file that was read and then written, so a block is far smaller than its entries compressed one by one.
import { hash } from 'node:crypto';
import { promisify } from 'node:util';
import zlib from 'node:zlib';

/** An entry's JSON starts with a brace, and a distance from a block with a digit. */
const BLOCK_MARK = Buffer.from('b');
/** JSON has no raw line break or NUL, so these can separate entries, and enclose the digest of a shared text. */
const [SEPARATOR, REFERENCE_MARK] = ['\n', '\0'];
const REFERENCE = new RegExp(`${REFERENCE_MARK}(\\w+)${REFERENCE_MARK}`, 'g');
/** A shorter text saves less than its own record costs. */
const MIN_SHARED_LENGTH = 1024;
/** Up to this size, compressing takes under a millisecond, which is less than handing the work to a thread costs. */
const MAX_SHORT_BYTES = 64 * 1024;
/** For a short text, setting up a higher level costs more than it saves. Levels above 5 save only a few percent more. */
const QUALITY = { short: 1, long: 5 };

const brotliCompress = promisify(zlib.brotliCompress);
const brotliDecompress = promisify(zlib.brotliDecompress);

export async function compress(text: string): Promise<Buffer> {
  const bytes = Buffer.from(text);
  const options = (quality: number) => ({ params: { [zlib.constants.BROTLI_PARAM_QUALITY]: quality } });
  return bytes.length <= MAX_SHORT_BYTES
    ? zlib.brotliCompressSync(bytes, options(QUALITY.short))
    : brotliCompress(bytes, options(QUALITY.long));
}

export const decompress = async (bytes: Buffer): Promise<string> => (await brotliDecompress(bytes)).toString();

export const isBlock = (item: Buffer): boolean => item[0] === BLOCK_MARK[0];

/** Compresses lines of JSON. It leaves out each of `sharedTexts` that occurs in them, and returns those by digest. */
export async function encodeBlock(
  lines: string[],
  sharedTexts: Iterable<string>,
): Promise<{ block: Buffer; texts: Map<string, string> }> {
  let content = lines.join(SEPARATOR);
  const texts = new Map<string, string>();
  for (const text of sharedTexts) {
    const parts = text.length < MIN_SHARED_LENGTH ? [] : content.split(text);
    if (parts.length < 2) continue;
    const digest = hash('sha256', text).slice(0, 32);
    content = parts.join(REFERENCE_MARK + digest + REFERENCE_MARK);
    texts.set(digest, text);
  }
  return { block: Buffer.concat([BLOCK_MARK, await compress(content)]), texts };
}

export async function decodeBlock(block: Buffer, readText: (digest: string) => Promise<string>): Promise<string[]> {
  const content = await decompress(block.subarray(BLOCK_MARK.length));
  const texts = new Map<string, string>();
  for (const [, digest = ''] of content.matchAll(REFERENCE))
    if (!texts.has(digest)) texts.set(digest, await readText(digest));
  return content.replace(REFERENCE, (_, digest: string) => texts.get(digest) ?? '').split(SEPARATOR);
}
