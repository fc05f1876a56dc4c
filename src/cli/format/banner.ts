import type { SignInCode } from '../../api/sign-in.ts';
import { HOW_TO_ADD_A_PROVIDER } from '../../config/providers.ts';
import type { Setup } from '../../config/setup.ts';
import { tokenPath } from '../../config/token.ts';
import { LINK_TERMS, signInLink } from '../commands/dashboard.ts';

const quote = (text: string): string => `'${text.replaceAll("'", String.raw`'\''`)}'`;

/** Shell text that gives the token. The token itself is never printed, because this output often ends up in a log. */
function tokenSource({ environment }: Setup, processEnv: NodeJS.ProcessEnv): string {
  if (!environment.variables.SLUICE_TOKEN) return `$(cat ${quote(tokenPath(environment.dataDir))})`;
  if (processEnv.SLUICE_TOKEN) return '$SLUICE_TOKEN';
  return `$(cd ${quote(process.cwd())} && node ${quote(process.argv[1] ?? '')} token)`;
}

/** What `serve` prints once it is up. */
export function banner(setup: Setup, url: string, workers: number, code: SignInCode | undefined): string {
  const { providers, defaults } = setup.config;
  const curl = `curl -sS -H "Authorization: Bearer ${tokenSource(setup, process.env)}" ${url.includes('[') ? '-g ' : ''}${url}/v1/jobs`;
  const job = {
    prompt: 'Write a haiku about rivers to haiku.txt',
    model: defaults.model ? undefined : 'MODEL',
    provider: defaults.provider ? undefined : [...providers.keys()][0],
  };
  const next =
    providers.size === 0
      ? [
          `No provider is configured, so no job can run yet. ${HOW_TO_ADD_A_PROVIDER}`,
          'To see Sluice work without a key, run `npm run demo` (or `sluice demo`).',
        ]
      : [
          defaults.model ? 'Submit one:' : 'Submit one, with a model’s name for MODEL (SLUICE_MODEL sets a default):',
          `  ${curl} -H 'Content-Type: application/json' -d ${quote(JSON.stringify(job))}`,
        ];

  return [
    '',
    `Sluice is listening on ${url} with ${workers} worker${workers === 1 ? '' : 's'}. Its API is described at ${url}/docs`,
    `Data: ${setup.environment.dataDir}`,
    '',
    `Dashboard: ${code ? signInLink(`${url}/`, code) : url}`,
    code ? `  ${LINK_TERMS} \`sluice dashboard\` prints another.` : '  `sluice dashboard` prints a link that signs in.',
    '',
    'List the jobs:',
    `  ${curl}`,
    '',
    ...next,
    '',
  ].join('\n');
}
