import { existsSync } from 'node:fs';
import { realpath, symlink } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import type { Redact } from '../../config/secrets.ts';
import type { Shell } from '../../sandbox/types.ts';
import { PROJECT, type SessionFolder } from './session-file.ts';

const SECRETS = ['CLAUDE_CODE_OAUTH_TOKEN', 'ANTHROPIC_API_KEY', 'ANTHROPIC_AUTH_TOKEN'];
const ROUTING = ['ANTHROPIC_BASE_URL', 'HTTPS_PROXY', 'https_proxy', 'HTTP_PROXY', 'http_proxy', 'USER'];
const MIN_SECRET_LENGTH = 12;

/**
 * What Claude Code needs to find the user's login. Sluice passes on the paths of the login files and never opens them.
 */
export interface Login {
  env: Record<string, string>;
  expose: string[];
  /**
   * The session folder in the user's configuration folder. Undefined if there is none, as when the login is a variable.
   */
  sessions: SessionFolder | undefined;
  /** Redacts the values of the login's variables, which the agent's commands can print. */
  redact: Redact;
}

export async function locateLogin(variables: NodeJS.ProcessEnv, shell: Shell): Promise<Login> {
  const passed = [...SECRETS, ...ROUTING].flatMap((name) =>
    variables[name] ? [[name, variables[name]] as const] : [],
  );
  // The hook that saves each turn is on loopback.
  const noProxy = [variables.no_proxy ?? variables.NO_PROXY, '127.0.0.1'].filter(Boolean).join(',');
  const env = { ...Object.fromEntries(passed), NO_PROXY: noProxy, no_proxy: noProxy };
  const secrets = SECRETS.map((name) => variables[name] ?? '').filter(({ length }) => length >= MIN_SECRET_LENGTH);
  const redact: Redact = (text) => secrets.reduce((rest, secret) => rest.replaceAll(secret, '[redacted]'), text);

  // These folders are exposed in the sandbox, so they come from the worker's environment and never from a job's `env`.
  const home = homedir();
  const configDir = process.env.CLAUDE_CONFIG_DIR && resolve(process.env.CLAUDE_CONFIG_DIR);
  const root = configDir || join(home, '.claude');
  if (!existsSync(root)) return { env, redact, expose: [], sessions: undefined };
  if (configDir) {
    const sessions = { root, path: join('projects', PROJECT) };
    return { env: { ...env, CLAUDE_CONFIG_DIR: configDir }, redact, expose: [root], sessions };
  }

  // Use symlinks. With CLAUDE_CONFIG_DIR set, Claude Code would look for a different keychain entry and .claude.json.
  const names = ['.claude', '.claude.json'].filter((name) => existsSync(join(home, name)));
  await Promise.all(
    names.map((name) => symlink(join(home, name), join(shell.home.outside, name)).catch(ignoreExisting)),
  );
  // Without CLAUDE_CONFIG_DIR, Claude Code names the project after its working directory.
  const project = (await realpath(shell.root).catch(() => shell.root)).replaceAll(/[^a-zA-Z0-9]/g, '-');
  const sessions = { root, path: join('projects', project) };
  return { env, redact, expose: names.map((name) => join(home, name)), sessions };
}

function ignoreExisting(error: NodeJS.ErrnoException): void {
  if (error.code !== 'EEXIST') throw error;
}
