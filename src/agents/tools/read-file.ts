import { constants } from 'node:fs';
import type { FileHandle } from 'node:fs/promises';
import { z } from 'zod';
import { wholeCharacters } from '../../workspace/shell/output.ts';
import { readStart, resolveInside, withFile } from './paths.ts';
import { isBinary, PAGE_BYTES, SNIFF_BYTES } from './text.ts';
import type { Tool } from './tool.ts';

const PAGE_LINES = 2000;
const CHUNK_BYTES = 256 * 1024;
const NEWLINE = 0x0a;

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
    const resolved = await resolveInside(await context.place(), path);
    const content = await withFile(resolved, constants.O_RDONLY, async (file) => {
      if (isBinary(await readStart(file, SNIFF_BYTES))) {
        throw new Error(`${resolved.relative} is a binary file (${(await file.stat()).size} bytes), not text.`);
      }
      return readPage(file, first, last, context.signal);
    });
    return { content };
  },
};

async function readPage(file: FileHandle, first: number, last: number, signal: AbortSignal): Promise<string> {
  const page: Buffer[] = [];
  let bytes = 0;
  for await (const line of linesFrom(file, first, signal)) {
    const number = first + page.length;
    if (page.length === 0 && line.length > PAGE_BYTES) {
      const note = `[Line ${number} is cut at ${PAGE_BYTES} bytes. Go on with start_line=${number + 1}.]`;
      return `${wholeCharacters(line.subarray(0, PAGE_BYTES))}\n${note}`;
    }
    bytes += line.length;
    if (bytes > PAGE_BYTES || page.length === PAGE_LINES) {
      return `${decode(page)}[Lines ${first}-${number - 1}. Go on with start_line=${number}.]`;
    }
    page.push(line);
    if (number === last) break;
  }
  return page.length === 0 ? '[The file is empty.]' : decode(page);
}

/** Yields lines with their endings. One that is longer than a page comes cut, and is the last. */
async function* linesFrom(file: FileHandle, first: number, signal: AbortSignal): AsyncGenerator<Buffer> {
  let lines = 0;
  let atLineStart = true;
  let line = Buffer.alloc(0);
  for (;;) {
    signal.throwIfAborted();
    const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(CHUNK_BYTES));
    if (bytesRead === 0) break;
    const chunk = buffer.subarray(0, bytesRead);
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

/** Drops a byte order mark, which the model could neither see nor type. */
function decode(lines: Buffer[]): string {
  return new TextDecoder().decode(Buffer.concat(lines));
}
