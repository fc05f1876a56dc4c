import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { SetupError } from '../../../config/setup-error.ts';
import { messageOf } from '../../../jobs/text.ts';
import { runOrThrow } from '../../../process/run.ts';
import { IDENTITY } from '../../../workspace/git/environment.ts';
import { SCRIPTS, textOf } from './scripts.ts';

const GIT_TIMEOUT_MS = 30_000;

const CHECK = `#!/bin/sh
# Fails if a script uses expr, or gives the wrong answer for its line in examples.txt.
while read -r script input expected; do
  [ "$script" = "$1" ] && break
done < examples.txt

if grep -q expr "$1"; then
  echo "FAIL $1 still uses expr"
  exit 1
fi
if [ "$(sh "$1" "$input" 2> /dev/null)" != "$expected" ]; then
  echo "FAIL $1 gives the wrong answer for $input"
  sh "$1" "$input"
  exit 1
fi
echo "ok $1 has no expr, and gives $expected for $input"
`;

/** Creates the demo's git repository in the folder `path`. */
export async function makeRepository(path: string, env: NodeJS.ProcessEnv): Promise<void> {
  for (const script of SCRIPTS) {
    const file = join(path, script.path);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, textOf([...script.header, ...script.before]), { mode: 0o755 });
  }
  const examples = SCRIPTS.map((script) => `${script.path} ${script.example.input} ${script.example.output}`);
  writeFileSync(join(path, 'examples.txt'), textOf(examples));
  writeFileSync(join(path, 'check.sh'), CHECK, { mode: 0o755 });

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
