import { isUtf8 } from 'node:buffer';
import { stripVTControlCharacters } from 'node:util';
import { decodeText } from '../../config/text-file.ts';
import { ParseError } from './parse-error.ts';

/** The magic numbers of ZIP and OLE files, which Excel, Numbers and LibreOffice use for workbooks. */
const WORKBOOK_SIGNATURES = ['504b0304', 'd0cf11e0'];

/** Decodes a batch file. A legacy code page cannot be detected from the bytes, so `encoding` must name it. */
export function decode(bytes: Buffer, encoding?: string): string {
  if (WORKBOOK_SIGNATURES.includes(bytes.toString('hex', 0, 4))) {
    throw new ParseError(undefined, 'This file is a workbook or an archive, not text. Save the sheet as "CSV UTF-8"');
  }
  const text = encoding === undefined ? fromUnicode(bytes) : fromCodePage(bytes, encoding);
  const nul = text.indexOf('\0');
  if (nul >= 0) {
    throw new ParseError(
      text.slice(0, nul).split('\n').length,
      'This file contains a NUL byte, so it is not UTF-8 text. Save it as UTF-8',
    );
  }
  // Concatenated files contain byte-order marks in the middle and, on Windows, a Ctrl-Z at the end.
  const end = text.trimEnd().endsWith('\x1a') ? text.lastIndexOf('\x1a') : undefined;
  // A program's output may have colour codes.
  return stripCodeFence(stripVTControlCharacters(text.slice(0, end)).replace(/^\uFEFF+/gm, ''));
}

/** Removes the Markdown fence around text copied from a chat. Its lines become blank, to keep the line numbers. */
function stripCodeFence(text: string): string {
  const opening = /^(\s*)```\w* *(?=\n)/;
  const body = text.trimEnd();
  return opening.test(body) && body.endsWith('\n```') ? body.slice(0, -3).replace(opening, '$1') : text;
}

function fromUnicode(bytes: Buffer): string {
  try {
    return decodeText(bytes);
  } catch {
    const lines = bytes.toString('latin1').split(/\r\n?|\n/);
    const line = lines.findIndex((content) => !isUtf8(Buffer.from(content, 'latin1'))) + 1;
    const hint = 'Save it as UTF-8, or name its encoding, as in --encoding windows-1252 or --encoding gbk';
    throw new ParseError(line || undefined, `This file is neither UTF-8 nor UTF-16. ${hint}`);
  }
}

function fromCodePage(bytes: Buffer, encoding: string): string {
  try {
    const decoder = new TextDecoder(encoding, { fatal: true });
    // Unless it streams, Node 20 reads windows-1252 as Latin-1, which has no curly quotes.
    return (decoder.decode(bytes, { stream: true }) + decoder.decode()).replace(/\r\n?/g, '\n');
  } catch {
    throw new ParseError(undefined, `This file cannot be read as "${encoding}". Check --encoding, or save it as UTF-8`);
  }
}
