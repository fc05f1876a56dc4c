import { MODEL, PRICES } from '../../src/cli/commands/demo/temp-daemon.ts';
import type { Api } from '../../src/jobs/conversation/conversation.ts';
import type { BatchInput } from '../../src/jobs/submission.ts';
import { childrenOf, fileOf, OUT_OF_SCOPE, promptFor, type Role, type TaskScript } from './model.ts';
import type { SeededRandom } from './random.ts';
import { KEY_VARIABLE } from './testbed.ts';

/** Low enough that the workload reaches each of them. */
export const CAPS = { running: 12, inFlight: 8, callsPerSecond: 12, burstSeconds: 1 };
export const IDLE_TIMEOUT_SECONDS = 3;
export const MAX_OUTPUT_TOKENS = 2048;

export const configFor = (api: Api, base_url: string): object => ({
  max_concurrent: CAPS.running,
  max_spawn_depth: 1,
  defaults: { model: MODEL, max_output_tokens: MAX_OUTPUT_TOKENS, backoff_seconds: 0.5, timeout_seconds: 120 },
  providers: {
    simulator: {
      api,
      base_url,
      api_key_env: KEY_VARIABLE,
      max_in_flight: CAPS.inFlight,
      requests_per_minute: CAPS.callsPerSecond * 60,
      burst_seconds: CAPS.burstSeconds,
      idle_timeout_seconds: IDLE_TIMEOUT_SECONDS,
      probe_seconds: 1,
      models: { [MODEL]: PRICES },
    },
  },
});

export interface Submission {
  batch: BatchInput & { name: string };
  /** The model's script for each job and child job, by task. */
  scripts: Record<string, TaskScript>;
}

/** Batches alternate between editing the repository and exhausting budgets. */
export const submissionFor = (number: number, repo: string, random: SeededRandom): Submission =>
  number % 2 === 1 ? spending(`b${number}`, random) : coding(`b${number}`, repo, random);

function coding(name: string, repo: string, random: SeededRandom): Submission {
  const scripts: Submission['scripts'] = {};
  function job(key: string, role: Role, more: object = {}, file = fileOf(`${name}-${key}`)) {
    const task = `${name}-${key}`;
    const children = role === 'parent' ? childrenOf(task) : [];
    scripts[task] = { role, file, steps: role === 'parent' ? 3 : random.pick([1, 4]) };
    for (const child of children) scripts[child] = { role: 'writer', file: fileOf(child), steps: 1 };
    return { key, prompt: promptFor(task), scope: [file, ...children.map(fileOf)], verify: `test -s ${file}`, ...more };
  }

  const shared = fileOf('shared');
  const jobs = [
    job('parent', 'parent', { budget_usd: 5 }),
    job('first', 'writer', {}, shared),
    job('second', 'writer', { setup: 'true' }, shared),
    job('violator', 'violator', { locks: ['database'] }),
    job('locker', 'writer', { locks: ['database'] }),
    job('failing', 'unverifiable', { verify: 'false', max_attempts: 1 }),
    job('dependent', 'writer', { depends_on: ['first', 'violator'] }, shared),
  ];
  const final_verify = `! grep violation ${OUT_OF_SCOPE}`;
  return { batch: { name, repo, jobs, final_verify, max_concurrent: random.between(3, 7) }, scripts };
}

export function oversizedSubmission(name: string, repo: string): Submission {
  const task = `${name}-oversized`;
  const batch = { name, repo, jobs: [{ prompt: promptFor(task) }] };
  return { batch, scripts: { [task]: { role: 'oversized', file: 'large.bin', steps: 1 } } };
}

/** The first job runs into its own budget, and the others into the batch's. */
function spending(name: string, random: SeededRandom): Submission {
  const tasks = ['capped', 'uncapped1', 'uncapped2'].map((key) => `${name}-${key}`);
  const jobs = tasks.map((task, i) => ({ prompt: promptFor(task), ...(i === 0 && { budget_tokens: 25_000 }) }));
  return {
    batch: { name, jobs, budget_usd: random.between(100, 150) / 100 },
    scripts: Object.fromEntries(tasks.map((task) => [task, { role: 'endless', file: '', steps: 0 }])),
  };
}
