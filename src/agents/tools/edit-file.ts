import { constants } from 'node:fs';
import { z } from 'zod';
import { readStart, resolveForWriting, withFile } from './paths.ts';
import type { Tool } from './tool.ts';

/** The whole file is held and searched on the worker's one thread. */
const MAX_FILE_BYTES = 8 * 1024 * 1024;
const MAX_MATCHES_NAMED = 5;

const input = z.object({ path: z.string(), old_text: z.string(), new_text: z.string() });

export const editFile: Tool<z.infer<typeof input>> = {
  name: 'edit_file',
  description: 'Replace old_text, which must occur exactly once in the file, with new_text.',
  input,
  writes: true,
  async run({ path, old_text: oldText, new_text: newText }, context) {
    if (oldText === '') throw new Error('old_text is empty. To create or replace a whole file, use write_file.');
    if (oldText === newText) throw new Error('old_text and new_text are the same, so nothing would change.');
    const resolved = await resolveForWriting(await context.place(), path);

    const before = await withFile(resolved, constants.O_RDONLY, (file) => readStart(file, MAX_FILE_BYTES + 1));
    if (before.length > MAX_FILE_BYTES) throw new Error('The file is over 8 MiB. Edit it with a command.');
    const { after, line } = replaceOnce(before.toString('latin1'), asBytes(oldText), asBytes(newText));
    await withFile(resolved, constants.O_WRONLY | constants.O_TRUNC, (file) => file.writeFile(after, 'latin1'));
    return { content: `Edited ${resolved.relative} at line ${line}.` };
  },
};

/** One character for each byte, so that whatever is not replaced goes back as it was, valid UTF-8 or not. */
function asBytes(text: string): string {
  return Buffer.from(text).toString('latin1');
}

/** Models write LF whatever they were shown, so line endings are ignored in the search and follow the file after it. */
function replaceOnce(file: string, oldText: string, newText: string): { after: string; line: number } {
  const plain = withLf(file);
  const wanted = withLf(oldText);
  const match = findOnly(plain, wanted);
  const start = offsetWithCrs(file, match);
  const end = offsetWithCrs(file, match + wanted.length);
  const replacement = usesCrlfAt(file, start) ? withLf(newText).replaceAll('\n', '\r\n') : newText;
  return { after: file.slice(0, start) + replacement + file.slice(end), line: lineAt(plain, match) };
}

function findOnly(text: string, wanted: string): number {
  const matches: number[] = [];
  for (let at = text.indexOf(wanted); at !== -1; at = text.indexOf(wanted, at + 1)) {
    if (matches.push(at) > MAX_MATCHES_NAMED) break;
  }
  const [first] = matches;
  if (first === undefined) {
    const nearly = withoutSpace(wanted) !== '' && withoutSpace(text).includes(withoutSpace(wanted));
    const hint = nearly ? ' It is there with different whitespace.' : '';
    throw new Error(`old_text was not found.${hint} Read the file and copy the text exactly.`);
  }
  if (matches.length === 1) return first;
  const lines = matches.map((at, index) => (index < MAX_MATCHES_NAMED ? lineAt(text, at) : '…')).join(', ');
  throw new Error(`old_text occurs more than once (lines ${lines}). Add the lines around it to make it unique.`);
}

/** Where an offset into `withLf(file)` lies in `file`. */
function offsetWithCrs(file: string, plainOffset: number): number {
  let offset = plainOffset;
  for (let at = file.indexOf('\r\n'); at !== -1 && at < offset; at = file.indexOf('\r\n', at + 2)) offset++;
  return offset;
}

/** Judged by the nearest line, because some files mix their endings. */
function usesCrlfAt(file: string, offset: number): boolean {
  const next = file.indexOf('\n', offset);
  return file[(next === -1 ? file.lastIndexOf('\n') : next) - 1] === '\r';
}

function lineAt(text: string, offset: number): number {
  let line = 1;
  for (let at = text.indexOf('\n'); at !== -1 && at < offset; at = text.indexOf('\n', at + 1)) line++;
  return line;
}

function withLf(text: string): string {
  return text.replaceAll('\r\n', '\n');
}

function withoutSpace(text: string): string {
  return text.replace(/[ \t\r\n]+/g, '');
}
