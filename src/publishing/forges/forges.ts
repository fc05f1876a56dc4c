import type { Config } from '../../config/config.ts';
import { HEADER_VALUE } from '../../config/schema.ts';
import { ValidationError } from '../../jobs/validation.ts';
import type { ForgeKind } from './forge.ts';
import { gitea } from './gitea.ts';
import { github } from './github.ts';
import { gitlab } from './gitlab.ts';

export const FORGE_KINDS = { github, gitlab, gitea };

/** A `[forges.NAME]` table, with its token and its kind's defaults. */
export interface Forge {
  name: string;
  kind: ForgeKind;
  apiUrl: string;
  token: string;
  intervalSeconds: ForgeKind['intervalSeconds'];
  pollSeconds: number;
}

/** Throws `ValidationError`. It never quotes `token_env`, where someone may have pasted the token itself. */
export function findForge({ forges }: Pick<Config, 'forges'>, env: NodeJS.ProcessEnv, name: string): Forge {
  const invalid = (detail: string) => new ValidationError([{ path: ['forge'], detail }]);
  const table = Object.hasOwn(forges, name) ? forges[name] : undefined;
  if (!table) {
    const known = Object.keys(forges).join(', ') || 'none';
    throw invalid(`There is no forge "${name}". Configured: ${known}. Add a [forges.NAME] table to sluice.toml`);
  }
  const token = env[table.token_env]?.trim();
  const variable = `The variable that token_env names in [forges.${name}]`;
  if (!token) throw invalid(`${variable} is not set. Set it for the daemon, and restart`);
  if (!HEADER_VALUE.test(token)) throw invalid(`${variable} holds a character that no token has. Copy the token again`);

  const kind = FORGE_KINDS[table.kind];
  const { write_interval_seconds: write = kind.intervalSeconds.write } = table;
  const { push_interval_seconds: push = kind.intervalSeconds.push } = table;
  return {
    name,
    kind,
    apiUrl: table.api_url,
    token,
    intervalSeconds: { write, push },
    pollSeconds: table.poll_seconds,
  };
}
