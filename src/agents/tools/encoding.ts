export type Encoding = 'utf-8' | 'utf-16le' | 'utf-16be';

/** How much of a file `isBinary` looks at. */
export const SNIFF_BYTES = 8000;

/** A file is UTF-8 unless its byte-order mark says otherwise. Nothing is guessed from its content. */
export function encodingOf(start: Buffer): Encoding {
  const mark = start.toString('hex', 0, 2);
  if (mark === 'fffe') return 'utf-16le';
  return mark === 'feff' ? 'utf-16be' : 'utf-8';
}

/** Uses git's test, a NUL near the start, but on decoded characters so that UTF-16 counts as text. */
export function isBinary(start: Buffer): boolean {
  return new TextDecoder(encodingOf(start)).decode(start.subarray(0, SNIFF_BYTES)).includes('\0');
}

export function binaryFileError(path: string): Error {
  return new Error(
    `${path} is a binary file, or text in UTF-32 or in UTF-16 with no byte-order mark. ` +
      'The file tools cannot read or change it. Use a command, such as iconv for text.',
  );
}

/**
 * Returns the exact text with its byte-order mark, or undefined if the bytes are not valid in the encoding. With
 * `isTruncated`, the bytes may end in the middle of a character.
 */
export function decodeExactly(bytes: Buffer, encoding: Encoding, isTruncated = false): string | undefined {
  const decoder = new TextDecoder(encoding, { fatal: true, ignoreBOM: true });
  try {
    return decoder.decode(bytes, { stream: isTruncated });
  } catch {
    return undefined;
  }
}

export function encode(text: string, encoding: Encoding): Buffer {
  if (encoding === 'utf-8') return Buffer.from(text);
  const bytes = Buffer.from(text.toWellFormed(), 'utf16le');
  return encoding === 'utf-16be' ? bytes.swap16() : bytes;
}

export function bomOf(text: string): string {
  return text.startsWith('\ufeff') ? '\ufeff' : '';
}

export function withoutBom(text: string): string {
  return text.slice(bomOf(text).length);
}

export function isAscii(text: string): boolean {
  return !/\P{ASCII}/u.test(text);
}
