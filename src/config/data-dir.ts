import { accessSync, constants, mkdirSync } from 'node:fs';
import { messageOf } from '../jobs/text.ts';
import { SetupError } from './setup-error.ts';

/** Creates the data directory with owner-only access, because it holds the token and every transcript. */
export function makeDataDir(path: string): void {
  try {
    mkdirSync(path, { recursive: true, mode: 0o700 });
    accessSync(path, constants.W_OK);
  } catch (error) {
    throw new SetupError(
      `Cannot use the data directory (${messageOf(error)}). Set SLUICE_DATA_DIR to a writable folder.`,
    );
  }
}
