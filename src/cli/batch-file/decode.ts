import { isUtf8 } from 'node:buffer';
import { decodeText } from '../../config/text-file.ts';
import { Misread } from './tree.ts';

/** How Excel's, Numbers' and LibreOffice's own files begin. */
const WORKBOOKS = ['504b0304', 'd0cf11e0'];

/** The text of a batch file. An old code page cannot be told from its bytes, so it must be named in `encoding`. */
export function decode(bytes: Buffer, encoding?: string): string {
  if (WORKBOOKS.includes(bytes.toString('hex', 0, 4))) {
    throw new Misread(undefined, 'This is a workbook or an archive, not text. Save the sheet as "CSV UTF-8"');
  }
  const text = encoding === undefined ? fromUnicode(bytes) : fromCodePage(bytes, encoding);
  const nul = text.indexOf('\0');
  if (nul >= 0) {
    throw new Misread(
      text.slice(0, nul).split('\n').length,
      'This holds a NUL, so it is not UTF-8 text. Save it as UTF-8',
    );
  }
  // Joining files leaves their byte-order marks inside, and on Windows a Ctrl-Z at the end.
  const end = text.trimEnd().endsWith('\x1a') ? text.lastIndexOf('\x1a') : undefined;
  return unfenced(text.slice(0, end).replace(/^\uFEFF+/gm, ''));
}

/** Text that was copied from a chat comes in a Markdown fence. The fence's lines stay, empty, to keep the numbering. */
function unfenced(text: string): string {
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
    const mend = 'Save it as UTF-8, or name its encoding, as in --encoding windows-1252 or --encoding gbk';
    throw new Misread(line || undefined, `This is neither UTF-8 nor UTF-16. ${mend}`);
  }
}

function fromCodePage(bytes: Buffer, encoding: string): string {
  try {
    const decoder = new TextDecoder(encoding, { fatal: true });
    // Unless it streams, Node 20 reads windows-1252 as Latin-1, which has no curly quotes.
    return (decoder.decode(bytes, { stream: true }) + decoder.decode()).replace(/\r\n?/g, '\n');
  } catch {
    throw new Misread(undefined, `This cannot be read as "${encoding}". Check --encoding, or save it as UTF-8`);
  }
}
