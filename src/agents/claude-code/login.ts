import { existsSync } from 'node:fs';
import { symlink } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import type { Redact } from '../../config/secrets.ts';
import type { Shell } from '../../workspace/shell/types.ts';
import type { ConfigFolder } from './session-file.ts';

const SECRETS = ['CLAUDE_CODE_OAUTH_TOKEN', 'ANTHROPIC_API_KEY', 'ANTHROPIC_AUTH_TOKEN'];
const ROUTING = ['ANTHROPIC_BASE_URL', 'HTTPS_PROXY', 'https_proxy', 'HTTP_PROXY', 'http_proxy', 'USER'];
const MIN_SECRET_LENGTH = 12;

/** How Claude Code finds the user's login. Sluice points at its files and never opens them. */
export interface Login {
  env: Record<string, string>;
  expose: string[];
  /** Absent if the user has none, as when the login is only a variable. */
  config: ConfigFolder | undefined;
  /** Blanks the login's variables, which the agent's commands can print. */
  redact: Redact;
}

export async function locateLogin(variables: NodeJS.ProcessEnv, shell: Shell): Promise<Login> {
  const given = [...SECRETS, ...ROUTING].flatMap((name) => (variables[name] ? [[name, variables[name]] as const] : []));
  // The hook that saves each turn is on loopback.
  const direct = [variables.no_proxy ?? variables.NO_PROXY, '127.0.0.1'].filter(Boolean).join(',');
  const env = { ...Object.fromEntries(given), NO_PROXY: direct, no_proxy: direct };
  const secrets = SECRETS.map((name) => variables[name] ?? '').filter(({ length }) => length >= MIN_SECRET_LENGTH);
  const redact: Redact = (text) => secrets.reduce((rest, secret) => rest.replaceAll(secret, '[redacted]'), text);

  const home = variables.HOME || homedir();
  const chosen = variables.CLAUDE_CONFIG_DIR && resolve(variables.CLAUDE_CONFIG_DIR);
  const root = chosen || join(home, '.claude');
  if (!existsSync(root)) return { env, redact, expose: [], config: undefined };
  const config = { root, path: '' };
  if (chosen) return { env: { ...env, CLAUDE_CONFIG_DIR: chosen }, redact, expose: [root], config };

  // Setting CLAUDE_CONFIG_DIR instead would make it look for another keychain entry, and another .claude.json.
  const names = ['.claude', '.claude.json'].filter((name) => existsSync(join(home, name)));
  await Promise.all(
    names.map((name) => symlink(join(home, name), join(shell.home.outside, name)).catch(unlessItExists)),
  );
  return { env, redact, expose: names.map((name) => join(home, name)), config };
}

function unlessItExists(error: NodeJS.ErrnoException): void {
  if (error.code !== 'EEXIST') throw error;
}
