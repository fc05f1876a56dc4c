import { existsSync } from 'node:fs';
import { createClient } from '../../../client/client.ts';
import { counted } from '../../../client/format.ts';
import { type Step, step } from '../../../client/next-steps/steps.ts';
import type { Environment } from '../../../config/environment.ts';
import { OWN_LOGIN } from '../../../config/own-login.ts';
import { HOW_TO_ADD_A_PROVIDER } from '../../../config/providers.ts';
import { loadSetup, type Setup } from '../../../config/setup.ts';
import { printSteps } from '../../format/next-steps.ts';
import { printResult } from '../../format/output.ts';
import { checkClaude } from './claude.ts';
import { type Finding, fail, failureOf, ok, warn } from './finding.ts';
import { checkGit, checkSandbox } from './machine.ts';
import { checkProvider } from './provider.ts';
import { checkReceiver } from './receiver.ts';
import { checkRedis } from './redis.ts';
import { checkRepository } from './repository.ts';
import { checkSigning } from './signing.ts';

export interface DoctorOptions {
  json: boolean;
  /** The timeout of each model call. */
  timeoutSeconds: number;
  repo?: string;
  /** Whether to send each receiver a test message. */
  notify: boolean;
}

const DAEMON_TIMEOUT_MS = 2000;

type Check = [name: string, run: () => Finding[] | Promise<Finding[]>];
type Result = Finding & { name: string };

/** `sluice doctor`. Returns true if no check failed. */
export async function doctor(readEnvironment: () => Environment, options: DoctorOptions): Promise<boolean> {
  const checks = (await Promise.all(listChecks(readEnvironment, options).map(runCheck))).flat();
  const healthy = checks.every(({ status }) => status !== 'fail');
  // The public JSON name of `hint` is `mend`.
  const publicChecks = checks.map(({ hint, ...check }) => ({ ...check, mend: hint }));
  printResult(options, { ok: healthy, checks: publicChecks }, describe(checks));
  const again = step.doctor('Fix that, and check again', { repo: options.repo, notify: options.notify || undefined });
  printSteps(options, healthy ? await stepsToStart(readEnvironment()) : [again]);
  return healthy;
}

const stepsToStart = (environment: Environment): Promise<Step[]> =>
  createClient(environment)('GET', '/v1/overview', undefined, { timeoutMs: DAEMON_TIMEOUT_MS }).then(
    () => [step.firstBatch()],
    () => [step.serve(), step.firstBatch()],
  );

/** Lists the checks to run. If the configuration is invalid, the checks that do not need it still run. */
function listChecks(readEnvironment: () => Environment, { timeoutSeconds, repo, notify }: DoctorOptions): Check[] {
  const machine: Check[] = [];
  try {
    const environment = readEnvironment();
    machine.push(['redis', () => checkRedis(environment)], ['git', () => checkGit(environment)]);
    const setup = loadSetup(environment);
    const providers = [...setup.config.providers.values()]
      .filter(({ name }) => name !== OWN_LOGIN)
      .map((provider): Check => [`provider ${provider.name}`, () => checkProvider(setup, provider, timeoutSeconds)]);
    const receivers = setup.config.receivers.map(
      (receiver): Check => [`notify ${receiver.name}`, () => checkReceiver(setup, receiver, notify)],
    );
    return [
      ['config', () => checkConfig(setup, notify)],
      ...machine,
      ['sandbox', () => checkSandbox(setup)],
      ['repository', () => checkRepository(setup, repo)],
      ['signing', () => checkSigning(setup)],
      ['claude', () => checkClaude(setup)],
      ...providers,
      ...receivers,
    ];
  } catch (error) {
    const hint = 'Fix this first: the sandbox and the providers were not checked.';
    return [['config', () => [{ ...failureOf(error), hint }]], ...machine];
  }
}

async function runCheck([name, run]: Check): Promise<Result[]> {
  try {
    return (await run()).map((finding) => ({ name, ...finding }));
  } catch (error) {
    return [{ name, ...failureOf(error) }];
  }
}

function checkConfig({ environment: { configPath, dataDir }, config }: Setup, notify: boolean): Finding[] {
  const source = existsSync(configPath) ? `Read ${configPath}.` : `There is no ${configPath}, so the defaults apply.`;
  return [
    ok(`${source} Data is kept in ${dataDir}.`),
    ...config.warnings.map((warning) => warn(warning)),
    ...(config.providers.size === 0 ? [fail('No provider is configured.', HOW_TO_ADD_A_PROVIDER)] : []),
    ...(notify && config.receivers.length === 0
      ? [fail('There is no receiver to test.', 'Add a [notify.NAME] table to sluice.toml.')]
      : []),
  ];
}

function describe(results: Result[]): string {
  const width = Math.max(...results.map(({ name }) => name.length));
  const rows = results.map(({ status, name, detail, hint }) => {
    const heading = `${status === 'fail' ? 'FAIL' : status.padEnd(4)}  ${name.padEnd(width)}  `;
    return heading + [detail, ...(hint ? [hint] : [])].join('\n').replaceAll('\n', `\n${' '.repeat(heading.length)}`);
  });
  const failures = results.filter(({ status }) => status === 'fail').length;
  const summary = failures === 0 ? 'Sluice is ready to run jobs.' : `${counted(failures, 'problem')} to fix.`;
  return [...rows, '', summary].join('\n');
}
