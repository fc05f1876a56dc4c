import { counted, shellQuote } from '../../client/format.ts';
import { step } from '../../client/next-steps/steps.ts';
import { HOW_TO_ADD_A_PROVIDER } from '../../config/providers.ts';
import type { Setup } from '../../config/setup.ts';
import { tokenPath } from '../../config/token.ts';
import type { DaemonInfo } from '../../daemon/daemon.ts';
import { describeSteps, toDefineCommand } from './next-steps.ts';
import { LINK_EXPIRY_NOTE, signInLink } from './sign-in-link.ts';

/** Returns a shell expression for the token. The token itself is never printed, because the banner often ends up in a log. */
function tokenSource({ environment }: Setup, processEnv: NodeJS.ProcessEnv): string {
  if (!environment.variables.SLUICE_TOKEN) return `$(cat ${shellQuote(tokenPath(environment.dataDir))})`;
  if (processEnv.SLUICE_TOKEN) return '$SLUICE_TOKEN';
  return `$(cd ${shellQuote(process.cwd())} && node ${shellQuote(process.argv[1] ?? '')} token)`;
}

/** The text that `serve` prints when it is ready. */
export function banner({ setup, url, workers, signInCode: code }: DaemonInfo): string {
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
          defaults.model
            ? 'Submit a job:'
            : 'Submit a job, replacing MODEL with a model name (SLUICE_MODEL sets a default):',
          `  ${curl} -H 'Content-Type: application/json' -d ${shellQuote(JSON.stringify(job))}`,
        ];

  return [
    '',
    `Sluice is listening on ${url} with ${counted(workers, 'worker')}. Its API is described at ${url}/docs`,
    `Data: ${setup.environment.dataDir}`,
    '',
    `Dashboard: ${code ? signInLink(`${url}/`, code) : url}`,
    code ? `  ${LINK_EXPIRY_NOTE} \`sluice dashboard\` prints another.` : '  `sluice dashboard` prints a sign-in link.',
    '',
    'List the jobs:',
    `  ${curl}`,
    '',
    ...next,
    '',
    ...describeSteps([
      ...toDefineCommand(),
      providers.size === 0 ? step.doctor('Add a provider, and check it') : step.firstBatch(),
    ]),
    '',
  ].join('\n');
}
