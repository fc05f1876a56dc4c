import { createReadStream } from 'node:fs';

/** A longer line is an image or a file that a tool returned. Parsing it would take several times its size in memory. */
export const MAX_LINE_BYTES = 16 * 1024 * 1024;
const NEWLINE = 0x0a;

/** Calls `onLine` with each line of a file, or with undefined for one that is too long. `readline` has no such limit. */
export async function forEachLine(path: string, onLine: (line: string | undefined) => void): Promise<void> {
  let parts: Buffer[] = [];
  let bytes = 0;
  const add = (part: Buffer): void => {
    bytes += part.length;
    if (bytes <= MAX_LINE_BYTES) parts.push(part);
  };
  const endLine = (): void => {
    onLine(bytes > MAX_LINE_BYTES ? undefined : Buffer.concat(parts).toString());
    [parts, bytes] = [[], 0];
  };

  for await (const chunk of createReadStream(path, { highWaterMark: 256 * 1024 }) as AsyncIterable<Buffer>) {
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end !== -1; end = chunk.indexOf(NEWLINE, start)) {
      add(chunk.subarray(start, end));
      endLine();
      start = end + 1;
    }
    add(chunk.subarray(start));
  }
  if (bytes > 0) endLine();
}
