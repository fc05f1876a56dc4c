import { SetupError } from '../config/setup-error.ts';
import { singleQuote } from '../process/quote.ts';

export function hasCode(error: unknown, ...codes: string[]): boolean {
  return error instanceof Error && 'code' in error && codes.includes(String(error.code));
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function unusableDataDir(dataDir: string, cause: unknown): SetupError {
  if (cause instanceof SetupError) return cause;
  return new SetupError(
    `Sluice cannot use the data directory ${dataDir}: ${messageOf(cause)}. ` +
      'Set SLUICE_DATA_DIR to a folder that you own on a local disk.',
    { cause },
  );
}

/** Node has no Unix sockets on Windows, and Redis has no build for it. */
export function refuseWindows(platform: NodeJS.Platform): void {
  if (platform !== 'win32') return;
  throw new SetupError(
    'On Windows, Sluice runs inside WSL, with its own Redis or the one at REDIS_URL. Install WSL with:\n\n  wsl --install',
  );
}

/** Quotes an argument of a shell command that is shown to the user. */
export function shellWord(word: string): string {
  return /^[\w./-]+$/.test(word) ? word : singleQuote(word);
}
