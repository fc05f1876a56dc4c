import { randomBytes } from 'node:crypto';
import { linkSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { makeDataDir } from './data-dir.ts';
import type { Environment } from './environment.ts';
import { SetupError } from './setup-error.ts';
import { readTextFile } from './text-file.ts';

export const tokenPath = (dataDir: string): string => join(dataDir, 'token');

/** Returns `SLUICE_TOKEN`, or else the token in the data directory, which is generated on first use. */
export function apiToken({ variables, dataDir }: Environment): string {
  const path = tokenPath(dataDir);
  const token = (variables.SLUICE_TOKEN ?? readTextFile(path) ?? generate(dataDir, path)).trim();
  if (/^[\x21-\x7e]+$/.test(token)) return token;
  const hint = variables.SLUICE_TOKEN ? 'Change SLUICE_TOKEN' : `Delete ${path} to get a new one`;
  throw new SetupError(
    `The API token must be printable ASCII without spaces, because it is sent in a header. ${hint}.`,
  );
}

/** Creating a hard link is atomic, so processes that race here agree on one token. */
function generate(dataDir: string, path: string): string {
  makeDataDir(dataDir);
  const tempPath = `${path}.${process.pid}`;
  writeFileSync(tempPath, `${randomBytes(32).toString('base64url')}\n`, { mode: 0o600, flush: true });
  try {
    linkSync(tempPath, path);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error;
  } finally {
    rmSync(tempPath);
  }
  return readTextFile(path) ?? '';
}
