import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { stringify } from 'smol-toml';
import { step } from '../../client/next-steps/steps.ts';
import { type Environment, wholeNumber } from '../../config/environment.ts';
import { resolveProviders } from '../../config/providers.ts';
import { SetupError } from '../../config/setup-error.ts';
import { BUILT_IN_SETTINGS } from '../../jobs/fields/settings.ts';
import { messageOf } from '../../jobs/text.ts';
import { printSteps } from '../format/next-steps.ts';
import { type JsonOption, printResult } from '../format/output.ts';

export interface InitOptions extends JsonOption {
  force?: boolean;
}

const CONCURRENCY_VARIABLE = 'CLAUDE_CODE_MAX_CONCURRENT_SUBAGENTS';

/** `sluice init`: writes a config file from the environment, with the most common settings. It never writes an API key. */
export function init({ configPath, variables }: Environment, options: InitOptions): void {
  const [provider] = resolveProviders({}, variables).values();
  const model = variables.SLUICE_MODEL?.trim();
  const maxConcurrent = wholeNumber(CONCURRENCY_VARIABLE, variables[CONCURRENCY_VARIABLE] ?? '4', 1);
  const { api, base_url, api_key_env } = provider ?? {};
  // The example is commented out, so that a key that is set later still creates a provider automatically.
  const connection = provider
    ? stringify({ providers: { [provider.name]: { api, base_url, api_key_env } } }).trim()
    : EXAMPLE_PROVIDER;

  try {
    mkdirSync(dirname(configPath), { recursive: true });
    writeFileSync(configPath, configText(maxConcurrent, connection, model), { flag: options.force ? 'w' : 'wx' });
  } catch (error) {
    const exists = (error as NodeJS.ErrnoException).code === 'EEXIST';
    throw new SetupError(
      exists
        ? `${configPath} already exists. Edit it, or replace it with --force.`
        : `Cannot write ${configPath}: ${messageOf(error)}`,
    );
  }

  const missing = [
    ...(provider ? [] : ['Set ANTHROPIC_API_KEY or OPENAI_API_KEY, here or in .env, or fill in [providers.main].']),
    ...(model ? [] : ['Set `model` under [defaults].']),
  ];
  const value = { path: configPath, provider: provider?.name ?? null, model: model ?? null };
  printResult(options, value, `Wrote ${configPath}.`, ...missing);
  printSteps(options, [step.doctor('Check the setup'), step.serve(), step.firstBatch()]);
}

const EXAMPLE_PROVIDER = `# [providers.main]
# api = "anthropic"             # or "openai-chat", "openai-responses"
# base_url = "https://api.anthropic.com"
# api_key_env = "ANTHROPIC_API_KEY"`;

const configText = (
  maxConcurrent: number,
  connection: string,
  model: string | undefined,
): string => `# Sluice's settings. Restart the daemon after a change.

${`max_concurrent = ${maxConcurrent}`.padEnd(32)}# running jobs, across all workers
# max_spawn_depth = 1           # lets a job start subagents of its own
# daily_budget_usd = 200        # once it is spent, jobs wait for the next day

${connection}
# Sluice learns rate limits from the provider. Set lower ones to leave capacity for your other work.
# requests_per_minute = 1000
# input_tokens_per_minute = 2_000_000

[defaults]
${model ? stringify({ model }).trim() : '# model = "MODEL"'}
# effort = "low"                # reasoning effort: none, minimal, low, medium, high, xhigh or max
# max_turns = ${BUILT_IN_SETTINGS.max_turns}
# timeout_seconds = ${BUILT_IN_SETTINGS.timeout_seconds}
# max_attempts = ${BUILT_IN_SETTINGS.max_attempts}

[sandbox]
# cache_paths = ["~/.cache/builds"]   # writable, and shared between jobs
# home_files = ["~/.npmrc"]           # copied into each job's private home
# pass_env = ["HTTPS_PROXY"]          # worker environment variables that commands can read
`;
