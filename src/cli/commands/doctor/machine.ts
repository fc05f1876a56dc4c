import type { Environment } from '../../../config/environment.ts';
import type { Setup } from '../../../config/setup.ts';
import { findProgram } from '../../../process/lookup.ts';
import { runOrThrow } from '../../../process/run.ts';
import { NO_SANDBOX_WARNING, shellsOf } from '../../../workspace/local.ts';
import { type Finding, fail, ok, warn } from './finding.ts';

const MIN_GIT_VERSION = { major: 2, minor: 39 };
const GIT_TIMEOUT_MS = 20_000;

export async function checkGit({ variables }: Environment): Promise<Finding[]> {
  const hint = `Install git ${MIN_GIT_VERSION.major}.${MIN_GIT_VERSION.minor} or later, and put it first on PATH.`;
  const git = findProgram('git', variables);
  if (!git) return [fail('git is not on PATH.', hint)];

  const env = { PATH: variables.PATH, LC_ALL: 'C' };
  const { stdout } = await runOrThrow(git, ['--version'], { env, timeoutMs: GIT_TIMEOUT_MS });
  const [version, major, minor] = /(\d+)\.(\d+)\S*/.exec(stdout) ?? [];
  if (!version) return [fail(`${git} did not report its version.`, hint)];
  const comparison = Number(major) - MIN_GIT_VERSION.major || Number(minor) - MIN_GIT_VERSION.minor;
  return [
    comparison < 0
      ? fail(`${git} is version ${version}, which is too old.`, hint)
      : ok(`${git} is version ${version}.`),
  ];
}

export async function checkSandbox(setup: Setup): Promise<Finding[]> {
  const { sandbox } = await shellsOf(setup);
  if (!sandbox.active) return [warn(NO_SANDBOX_WARNING, sandbox.reason)];
  return [ok(`Commands run in bubblewrap, ${setup.config.sandbox.network ? 'with' : 'without'} the network.`)];
}
