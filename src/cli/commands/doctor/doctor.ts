import { existsSync } from 'node:fs';
import type { Environment } from '../../../config/environment.ts';
import { OWN_LOGIN } from '../../../config/own-login.ts';
import { HOW_TO_ADD_A_PROVIDER } from '../../../config/providers.ts';
import { loadSetup, type Setup } from '../../../config/setup.ts';
import { checkClaude } from './claude.ts';
import { type Finding, fail, failureOf, ok, warn } from './finding.ts';
import { checkGit, checkSandbox } from './machine.ts';
import { checkProvider } from './provider.ts';
import { checkRedis } from './redis.ts';
import { checkRepository } from './repository.ts';

export interface DoctorOptions {
  json: boolean;
  /** For each model call. */
  timeoutSeconds: number;
  repo?: string;
}

type Check = [name: string, run: () => Finding[] | Promise<Finding[]>];
type Result = Finding & { name: string };

/** `sluice doctor`. Returns whether nothing failed. */
export async function doctor(readEnvironment: () => Environment, options: DoctorOptions): Promise<boolean> {
  const checks = (await Promise.all(plan(readEnvironment, options).map(perform))).flat();
  const healthy = checks.every(({ status }) => status !== 'fail');
  console.log(options.json ? JSON.stringify({ ok: healthy, checks }, null, 2) : describe(checks));
  return healthy;
}

/** A broken configuration rules out only the checks that depend on it. */
function plan(readEnvironment: () => Environment, { timeoutSeconds, repo }: DoctorOptions): Check[] {
  const machine: Check[] = [];
  try {
    const environment = readEnvironment();
    machine.push(['redis', () => checkRedis(environment)], ['git', () => checkGit(environment)]);
    const setup = loadSetup(environment);
    const providers = [...setup.config.providers.values()]
      .filter(({ name }) => name !== OWN_LOGIN)
      .map((provider): Check => [`provider ${provider.name}`, () => checkProvider(setup, provider, timeoutSeconds)]);
    return [
      ['config', () => checkConfig(setup)],
      ...machine,
      ['sandbox', () => checkSandbox(setup)],
      ['repository', () => checkRepository(setup, repo)],
      ['claude', () => checkClaude(setup)],
      ...providers,
    ];
  } catch (error) {
    const mend = 'Mend this first: the sandbox and the providers were not checked.';
    return [['config', () => [{ ...failureOf(error), mend }]], ...machine];
  }
}

async function perform([name, run]: Check): Promise<Result[]> {
  try {
    return (await run()).map((finding) => ({ name, ...finding }));
  } catch (error) {
    return [{ name, ...failureOf(error) }];
  }
}

function checkConfig({ environment: { configPath, dataDir }, config }: Setup): Finding[] {
  const source = existsSync(configPath) ? `Read ${configPath}.` : `There is no ${configPath}, so the defaults apply.`;
  return [
    ok(`${source} Data is kept in ${dataDir}.`),
    ...config.warnings.map((warning) => warn(warning)),
    ...(config.providers.size === 0 ? [fail('No provider is configured.', HOW_TO_ADD_A_PROVIDER)] : []),
  ];
}

function describe(results: Result[]): string {
  const width = Math.max(...results.map(({ name }) => name.length));
  const rows = results.map(({ status, name, detail, mend }) => {
    const heading = `${status === 'fail' ? 'FAIL' : status.padEnd(4)}  ${name.padEnd(width)}  `;
    return heading + [detail, ...(mend ? [mend] : [])].join('\n').replaceAll('\n', `\n${' '.repeat(heading.length)}`);
  });
  const failures = results.filter(({ status }) => status === 'fail').length;
  const verdict =
    failures === 0 ? 'Sluice is ready to run jobs.' : `${failures} ${failures === 1 ? 'thing' : 'things'} to mend.`;
  return [...rows, '', verdict].join('\n');
}
