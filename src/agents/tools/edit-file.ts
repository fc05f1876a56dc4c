import { constants } from 'node:fs';
import { z } from 'zod';
import { bomOf, encode, isAscii, withoutBom } from './encoding.ts';
import { readExisting } from './existing-file.ts';
import { lineEndingPattern, withEndingsOf, withLf } from './line-endings.ts';
import { resolveForWriting, withFile } from './paths.ts';
import type { Tool } from './tool.ts';

const MAX_MATCHES_LISTED = 5;

const input = z.object({ path: z.string(), old_text: z.string(), new_text: z.string() });

interface Edit {
  after: string;
  /** Where the replacement starts in `after`. */
  start: number;
}

export const editFile: Tool<z.infer<typeof input>> = {
  name: 'edit_file',
  description: 'Replace old_text, which must occur exactly once in the file, with new_text.',
  input,
  writes: true,
  async run({ path, old_text: oldText, new_text: newText }, context) {
    if (oldText === '') throw new Error('old_text is empty. To create or replace a whole file, use write_file.');
    if (oldText === newText) throw new Error('old_text and new_text are the same, so nothing would change.');
    const resolved = await resolveForWriting(await context.openWorkspace(), path);

    const { bytes, encoding, text, isTruncated } = await readExisting(resolved);
    if (isTruncated) throw new Error('The file is over 8 MiB. Edit it with a command.');
    const { after, start } =
      text === undefined ? replaceAscii(bytes, oldText, newText) : replaceText(text, oldText, newText);
    const edited = text === undefined ? Buffer.from(after, 'latin1') : encode(after, encoding);
    if (edited.equals(bytes)) {
      throw new Error('Nothing would change: edit_file keeps line endings and the byte-order mark. Use a command.');
    }
    await withFile(resolved, constants.O_WRONLY | constants.O_TRUNC, (file) => file.writeFile(edited));
    return { content: `Edited ${resolved.relative} at line ${lineAt(after, start)}.` };
  },
};

/** Keeps the file's byte-order mark, whether the model repeats it or leaves it out. */
function replaceText(file: string, oldText: string, newText: string): Edit {
  const { after, start } = replaceOnce(file, oldText.toWellFormed(), bomOf(file) ? withoutBom(newText) : newText);
  return { after: bomOf(file) && !bomOf(after) ? bomOf(file) + after : after, start };
}

/**
 * Edits a file of unknown encoding as one character per byte. Only ASCII is allowed, because all such encodings share
 * it.
 */
function replaceAscii(bytes: Buffer, oldText: string, newText: string): Edit {
  const cause = 'The file is not valid UTF-8 and its encoding is unknown';
  if (!isAscii(oldText + newText)) {
    throw new Error(
      `${cause}, so old_text and new_text must be ASCII. Leave the other characters out of both, ` +
        "or use a command that keeps the file's encoding.",
    );
  }
  const edit = replaceOnce(bytes.toString('latin1'), oldText, newText);
  // In Shift JIS, GBK and Big5, a character's second byte can be any ASCII byte from "0" up.
  if ((bytes[edit.start - 1] ?? 0) >= 0x80 && oldText >= '0') {
    throw new Error(`${cause}, and old_text may start inside a character. Start it later, or use a command.`);
  }
  return edit;
}

/** The search ignores line endings, and the replacement uses the file's. */
function replaceOnce(file: string, oldText: string, newText: string): Edit {
  const wanted = withLf(oldText);
  const plain = withLf(file);
  if (!plain.includes(wanted))
    throw new Error(`old_text was not found. ${notFoundHint(plain, wanted, withLf(newText))}`);
  const match = findOnly(plain, wanted);
  const start = offsetWithCrs(file, match);
  const end = offsetWithCrs(file, match + wanted.length);
  const replaced = file.slice(start, end);
  const wholeLines = replaced.endsWith('\n') ? replaced : replaced + endingAt(file, end);
  return { after: file.slice(0, start) + withEndingsOf(wholeLines, newText) + file.slice(end), start };
}

function notFoundHint(text: string, oldText: string, newText: string): string {
  const copyExactly = 'Read the file and copy the text exactly.';
  if (withoutSpace(oldText) !== '' && withoutSpace(text).includes(withoutSpace(oldText))) {
    return `It is there with different whitespace. ${copyExactly}`;
  }
  // Small models repeat an edit that has worked, and "copy the text exactly" makes them try it again.
  const at = withoutSpace(newText) === '' ? -1 : text.indexOf(newText);
  if (at === -1 || text.includes(newText, at + 1)) return copyExactly;
  return `Line ${lineAt(text, at)} already has new_text, so this edit may be done. If not, read the file.`;
}

function findOnly(text: string, wanted: string): number {
  const matches: number[] = [];
  for (let at = text.indexOf(wanted); at !== -1; at = text.indexOf(wanted, at + 1)) {
    if (matches.push(at) > MAX_MATCHES_LISTED) break;
  }
  if (matches.length === 1) return text.indexOf(wanted);
  const lines = matches.map((at, index) => (index < MAX_MATCHES_LISTED ? lineAt(text, at) : '…')).join(', ');
  throw new Error(`old_text occurs more than once (lines ${lines}). Add the lines around it to make it unique.`);
}

/** Converts an offset in `withLf(file)` to an offset in `file`. */
function offsetWithCrs(file: string, plainOffset: number): number {
  let offset = plainOffset;
  for (let at = file.indexOf('\r\n'); at !== -1 && at < offset; at = file.indexOf('\r\n', at + 2)) offset++;
  return offset;
}

/** The ending of the line at `offset`. For a last line without one, the ending of the line before. */
function endingAt(file: string, offset: number): string {
  let ending = '';
  for (const match of file.matchAll(lineEndingPattern(file))) {
    ending = match[0];
    if (match.index >= offset) break;
  }
  return ending;
}

function lineAt(text: string, offset: number): number {
  let line = 1;
  for (let at = text.indexOf('\n'); at !== -1 && at < offset; at = text.indexOf('\n', at + 1)) line++;
  return line;
}

function withoutSpace(text: string): string {
  return text.replace(/[ \t\r\n]+/g, '');
}
