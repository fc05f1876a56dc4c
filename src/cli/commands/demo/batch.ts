import type { BatchInput } from '../../../jobs/submission.ts';
import { MODEL } from './temp-daemon.ts';

export const SMALL_MODEL = 'simulated-small-model';
export const CANARY_JOBS = 6;

/** Every job starts with this text, so the provider caches it once for all of them. */
const INSTRUCTIONS = `We are removing expr from our shell scripts, because it starts a process for every sum.

- Use POSIX arithmetic expansion. The scripts must run in dash, so use nothing that only bash has.
- Keep each script's arguments, output and exit status as they are. Other scripts parse the output.
- Keep the comments at the top of each script.
- Quote every variable that is passed to a command.
- Change only the script that you are given. Never change check.sh or examples.txt.
- If the script needs no change, say so and give the reason.
- If you cannot decide without a person, give up and ask one clear question.`;

const PROMPT = 'Replace expr with shell arithmetic in {{path}}.';

export const CORRECTION = `Start a script that takes two digits with \`set -- "\${1#0}"\`, or 08 is read as octal.`;

/** Rewrites multiplications only. It writes a copy first, because `sed -i` is not portable. */
const CODEMOD = String.raw`new=$(sed 's/.expr "$1" \\\* \([0-9]*\)./$(($1 * \1))/' {{path}}) && printf '%s\n' "$new" > {{path}}`;

const batchWith = (repo: string, prompt: string): BatchInput => ({
  name: 'demo',
  repo,
  branch: 'sluice/demo',
  for_each: {
    files: '*/*.sh',
    instructions: INSTRUCTIONS,
    prompt,
    scope: ['{{path}}'],
    transform: CODEMOD,
    model: SMALL_MODEL,
    escalate: [{ model: MODEL }],
    verify: 'sh check.sh {{path}}',
    review: true,
    max_output_tokens: 400,
    max_attempts: 2,
    backoff_seconds: 0,
    commit_message: 'Replace expr in {{path}}',
  },
});

export const firstBatch = (repo: string): BatchInput => ({ ...batchWith(repo, PROMPT), canary: CANARY_JOBS });

export const correctedBatch = (repo: string): BatchInput => batchWith(repo, `${PROMPT}\n${CORRECTION}`);
