import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { SetupError } from '../../../config/setup-error.ts';
import type { BatchInput } from '../../../jobs/submission.ts';
import { messageOf } from '../../../jobs/text.ts';
import { runOrThrow } from '../../../process/run.ts';
import { use } from '../../../simulator/script.ts';
import type { ScriptedReply } from '../../../simulator/types.ts';
import { IDENTITY } from '../../../workspace/git/environment.ts';

// The demo's agents modernize these scripts. They are shell scripts so that `verify` can run them on any machine.

const SECONDS_IN = { seconds: 1, minutes: 60, hours: 3600, days: 86_400, weeks: 604_800, years: 31_536_000 };
const GIT_TIMEOUT_MS = 30_000;

const SCRIPTS = Object.entries(SECONDS_IN).flatMap(([from, multiplier]) =>
  Object.entries(SECONDS_IN)
    .filter(([to]) => to !== from)
    .map(([to, divisor]) => ({
      name: `${from}-to-${to}`,
      path: `bin/${from}-to-${to}.sh`,
      heading: `#!/bin/sh\n# Converts ${from} to whole ${to}.`,
      lines: [
        { old_text: `seconds=\`expr "$1" \\* ${multiplier}\``, new_text: `seconds=$(($1 * ${multiplier}))` },
        { old_text: `echo \`expr "$seconds" / ${divisor}\``, new_text: `echo $((seconds / ${divisor}))` },
      ],
      example: { input: divisor, output: multiplier },
    })),
);

export async function makeRepository(path: string, env: NodeJS.ProcessEnv): Promise<void> {
  mkdirSync(join(path, 'bin'));
  for (const script of SCRIPTS) {
    const text = [script.heading, ...script.lines.map((line) => line.old_text), ''].join('\n');
    writeFileSync(join(path, script.path), text, { mode: 0o755 });
  }

  // The user's own git settings could ask for a signature, or run hooks.
  const clean = { PATH: env.PATH, GIT_CONFIG_NOSYSTEM: '1', GIT_CONFIG_GLOBAL: '/dev/null' };
  const identity = ['-c', `user.name=${IDENTITY.name}`, '-c', `user.email=${IDENTITY.email}`];
  const git = (...args: string[]): Promise<unknown> =>
    runOrThrow('git', [...identity, ...args], { cwd: path, env: clean, timeoutMs: GIT_TIMEOUT_MS });
  try {
    await git('init', '--initial-branch=main');
    await git('add', '--all');
    await git('commit', '--message=Add the converters');
  } catch (error) {
    throw new SetupError(`Cannot create the sample repository (${messageOf(error)}). \`sluice doctor\` checks git.`);
  }
}

export const batchFor = (repo: string): BatchInput => ({
  name: 'demo',
  repo,
  branch: 'sluice/demo',
  jobs: SCRIPTS.map(({ name, path, example }) => ({
    key: path,
    prompt: `Replace expr with shell arithmetic in ${path}.\n\nTASK:${name}`,
    verify: `! grep -q expr ${path} && test "$(sh ${path} ${example.input})" = ${example.output}`,
  })),
});

/** Returns the simulated model's replies for one job, one per turn. */
export function repliesFor(task: string): ScriptedReply[] {
  return SCRIPTS.filter(({ name }) => name === task).flatMap(({ path, lines }) => [
    use('read_file', { path }),
    ...lines.map((line) => use('edit_file', { path, ...line })),
    { text: `Replaced expr with shell arithmetic in ${path}.` },
  ]);
}

export const TOTAL_TURNS = SCRIPTS.flatMap(({ name }) => repliesFor(name)).length;
