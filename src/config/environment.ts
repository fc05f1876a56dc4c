import { statSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { parse } from 'dotenv';
import { SetupError } from './setup-error.ts';
import { readTextFile } from './text-file.ts';

/** The paths and addresses that come from environment variables. */
export interface Environment {
  /** The process environment merged over `.env`. Empty variables count as unset. */
  variables: NodeJS.ProcessEnv;
  dotenvPath: string;
  configPath: string;
  dataDir: string;
  host: string;
  port: number;
  redisUrl: string | undefined;
}

export function readEnvironment(processEnv: NodeJS.ProcessEnv, cwd: string): Environment {
  const dotenvPath = join(cwd, '.env');
  // Python projects often keep a virtual environment under this name.
  const isFolder = statSync(dotenvPath, { throwIfNoEntry: false })?.isDirectory();
  const fromFile = isFolder ? {} : parse(readTextFile(dotenvPath) ?? '');
  const variables = Object.fromEntries(
    [...Object.entries(fromFile), ...Object.entries(processEnv)].filter(([, value]) => value),
  );
  const home = variables.HOME ?? homedir();
  const path = (text: string): string =>
    resolve(
      cwd,
      text.replace(/^~(?=$|\/)/, () => home),
    );

  return {
    variables,
    dotenvPath,
    configPath: path(variables.SLUICE_CONFIG ?? 'sluice.toml'),
    dataDir: path(variables.SLUICE_DATA_DIR ?? join(variables.XDG_DATA_HOME ?? '~/.local/share', 'sluice')),
    host: variables.SLUICE_HOST ?? '127.0.0.1',
    port: wholeNumber('SLUICE_PORT', variables.SLUICE_PORT ?? '7474', 0, 65_535),
    redisUrl: variables.REDIS_URL?.trim(),
  };
}

export function wholeNumber(name: string, text: string, min: number, max = Number.MAX_SAFE_INTEGER): number {
  const value = Number(text);
  if (/^\s*\d+\s*$/.test(text) && value >= min && value <= max) return value;
  const range = max === Number.MAX_SAFE_INTEGER ? `of at least ${min}` : `from ${min} to ${max}`;
  throw new SetupError(`${name} is "${text}". Set it to a whole number ${range}.`);
}

/** The URL at which a client on this machine reaches an API that listens on `host`. */
export function urlOf(host: string, port: number): string {
  const reachable = host === '0.0.0.0' || host === '::' ? '127.0.0.1' : host;
  return `http://${reachable.includes(':') ? `[${reachable}]` : reachable}:${port}`;
}
