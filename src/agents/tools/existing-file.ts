import { constants } from 'node:fs';
import { binaryFileError, decodeExactly, type Encoding, encodingOf, isBinary } from './encoding.ts';
import { type ResolvedPath, readStart, withFile } from './paths.ts';

/** Limited because the whole file is held in memory and searched on the worker's main thread. */
const MAX_FILE_BYTES = 8 * 1024 * 1024;

export interface ExistingFile {
  bytes: Buffer;
  encoding: Encoding;
  /** Includes the byte-order mark. Undefined if the file has none and is not valid UTF-8. */
  text: string | undefined;
  /** Whether the file is over 8 MiB, so that `bytes` and `text` hold only its start. */
  isTruncated: boolean;
}

/** Reads a file that a tool is about to change, and refuses one that any change would damage. */
export async function readExisting(path: ResolvedPath): Promise<ExistingFile> {
  const bytes = await withFile(path, constants.O_RDONLY, (file) => readStart(file, MAX_FILE_BYTES + 1));
  if (isBinary(bytes)) throw binaryFileError(path.relative);
  const encoding = encodingOf(bytes);
  const isTruncated = bytes.length > MAX_FILE_BYTES;
  const text = decodeExactly(bytes, encoding, isTruncated);
  if (text === undefined && encoding !== 'utf-8') {
    throw new Error(`${path.relative} has a UTF-16 byte-order mark but is not valid UTF-16. Change it with a command.`);
  }
  return { bytes, encoding, text, isTruncated };
}
