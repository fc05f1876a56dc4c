import { readFileSync } from 'node:fs';
import { messageOf } from '../jobs/text.ts';
import { SetupError } from './setup-error.ts';

/** Decodes UTF-8 or UTF-16, with or without a byte-order mark, and normalises line endings. */
export function decodeText(bytes: Buffer): string {
  const littleEndian = (bytes[0] === 0xff && bytes[1] === 0xfe) || (bytes[0] !== 0 && bytes[1] === 0);
  const bigEndian = (bytes[0] === 0xfe && bytes[1] === 0xff) || (bytes[0] === 0 && bytes[1] !== 0);
  const encoding = littleEndian ? 'utf-16le' : bigEndian ? 'utf-16be' : 'utf-8';
  return new TextDecoder(encoding, { fatal: true }).decode(bytes).replace(/\r\n?/g, '\n');
}

/** Returns undefined if the file does not exist. */
export function readTextFile(path: string): string | undefined {
  try {
    return decodeText(readFileSync(path));
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === 'ENOENT' || code === 'ENOTDIR') return undefined;
    if (code === 'ERR_ENCODING_INVALID_ENCODED_DATA') {
      throw new SetupError(`${path} is neither UTF-8 nor UTF-16. Save it as UTF-8.`);
    }
    throw new SetupError(`Cannot read ${path}: ${messageOf(error)}`);
  }
}
