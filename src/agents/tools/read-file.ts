import { constants } from 'node:fs';
import type { FileHandle } from 'node:fs/promises';
import { z } from 'zod';
import { binaryFileError, decodeExactly, type Encoding, encodingOf, isBinary, SNIFF_BYTES } from './encoding.ts';
import { readStart, resolveInside, withFile } from './paths.ts';
import { PAGE_BYTES } from './text.ts';
import type { Tool } from './tool.ts';

const PAGE_LINES = 2000;
const CHUNK_BYTES = 256 * 1024;
const NEWLINE = 0x0a;
const NOT_UTF8 =
  '[This is not the exact text: the file is not valid UTF-8, so its non-ASCII characters may be wrong or shown as \ufffd. ' +
  'edit_file can change its ASCII text.]';

const input = z.object({
  path: z.string(),
  start_line: z.int().min(1).optional(),
  end_line: z.int().min(1).optional(),
});

export const readFile: Tool<z.infer<typeof input>> = {
  name: 'read_file',
  description: 'Read a text file. Long files come in pages. Lines count from 1; end_line is included.',
  input,
  writes: false,
  async run({ path, start_line: first = 1, end_line: last = Infinity }, context) {
    if (last < first) throw new Error('end_line is before start_line.');
    const resolved = await resolveInside(await context.openWorkspace(), path);
    const content = await withFile(resolved, constants.O_RDONLY, async (file) => {
      const start = await readStart(file, SNIFF_BYTES);
      if (isBinary(start)) throw binaryFileError(resolved.relative);
      return readPage(utf8Chunks(file, encodingOf(start), context.signal), first, last);
    });
    return { content };
  },
};

async function readPage(chunks: AsyncIterable<Buffer>, first: number, last: number): Promise<string> {
  const page: Buffer[] = [];
  let bytes = 0;
  for await (const line of linesFrom(chunks, first)) {
    const number = first + page.length;
    if (page.length === 0 && line.length > PAGE_BYTES) {
      const note = `[Line ${number} is cut at ${PAGE_BYTES} bytes. Go on with start_line=${number + 1}.]`;
      return formatPage(line.subarray(0, PAGE_BYTES), [note], true);
    }
    bytes += line.length;
    if (bytes > PAGE_BYTES || page.length === PAGE_LINES) {
      return formatPage(Buffer.concat(page), [`[Lines ${first}-${number - 1}. Go on with start_line=${number}.]`]);
    }
    page.push(line);
    if (number === last) break;
  }
  return page.length === 0 ? '[The file is empty.]' : formatPage(Buffer.concat(page), []);
}

/** Yields a file's bytes, converted to UTF-8 if it is UTF-16. */
async function* utf8Chunks(file: FileHandle, encoding: Encoding, signal: AbortSignal): AsyncGenerator<Buffer> {
  const decoder = new TextDecoder(encoding, { fatal: true });
  for (;;) {
    signal.throwIfAborted();
    const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(CHUNK_BYTES));
    const chunk = buffer.subarray(0, bytesRead);
    yield encoding === 'utf-8' ? chunk : Buffer.from(decoder.decode(chunk, { stream: bytesRead > 0 }));
    if (bytesRead === 0) return;
  }
}

/** Yields lines with their endings. A line longer than a page is truncated, and ends the iteration. */
async function* linesFrom(chunks: AsyncIterable<Buffer>, first: number): AsyncGenerator<Buffer> {
  let lines = 0;
  let atLineStart = true;
  let line = Buffer.alloc(0);
  for await (const chunk of chunks) {
    for (let start = 0, end = 0; start < chunk.length; start = end) {
      end = chunk.indexOf(NEWLINE, start) + 1 || chunk.length;
      if (atLineStart) lines++;
      atLineStart = chunk[end - 1] === NEWLINE;
      if (lines < first) continue;
      line = Buffer.concat([line, chunk.subarray(start, end)]);
      if (line.length > PAGE_BYTES) return yield line;
      if (!atLineStart) continue;
      yield line;
      line = Buffer.alloc(0);
    }
  }
  if (line.length > 0) yield line;
  if (first > Math.max(lines, 1)) throw new Error(`start_line is past the end: the file has ${lines} lines.`);
}

/** Decodes a page and appends its notes. Drops a byte-order mark, which the model could neither see nor type. */
function formatPage(page: Buffer, notes: string[], isTruncated = false): string {
  const text = new TextDecoder().decode(page, { stream: isTruncated });
  const isExact = decodeExactly(page, 'utf-8', isTruncated) !== undefined;
  const footer = (isExact ? notes : [NOT_UTF8, ...notes]).join('\n');
  return footer === '' || text.endsWith('\n') ? text + footer : `${text}\n${footer}`;
}
