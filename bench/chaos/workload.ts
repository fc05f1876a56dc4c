import { MODEL, PRICES } from '../../src/cli/commands/demo/temp-daemon.ts';
import type { Api } from '../../src/jobs/conversation.ts';
import type { BatchInput } from '../../src/jobs/submission.ts';
import type { Dice } from './dice.ts';
import { childrenOf, fileOf, OUT_OF_SCOPE, type Part, promptFor, type Role } from './model.ts';
import { KEY_VARIABLE } from './site.ts';

/** Low enough for the work to press against each of them. */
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

export interface Order {
  batch: BatchInput & { name: string };
  /** The model's part in each of its jobs and their children, by task. */
  parts: Record<string, Part>;
}

/** Every other batch only spends. */
export const orderFor = (number: number, repo: string, dice: Dice): Order =>
  number % 2 === 1 ? spending(`b${number}`, dice) : coding(`b${number}`, repo, dice);

function coding(name: string, repo: string, dice: Dice): Order {
  const parts: Order['parts'] = {};
  function job(key: string, role: Role, more: object = {}, file = fileOf(`${name}-${key}`)) {
    const task = `${name}-${key}`;
    const children = role === 'parent' ? childrenOf(task) : [];
    parts[task] = { role, file, steps: role === 'parent' ? 3 : dice.pick([1, 4]) };
    for (const child of children) parts[child] = { role: 'writer', file: fileOf(child), steps: 1 };
    return { key, prompt: promptFor(task), scope: [file, ...children.map(fileOf)], verify: `test -s ${file}`, ...more };
  }

  const shared = fileOf('shared');
  const jobs = [
    job('parent', 'parent', { budget_usd: 5 }),
    job('first', 'writer', {}, shared),
    job('rival', 'writer', { setup: 'true' }, shared),
    job('stray', 'stray', { locks: ['database'] }),
    job('locker', 'writer', { locks: ['database'] }),
    job('wrong', 'unverifiable', { verify: 'false', max_attempts: 1 }),
    job('heir', 'writer', { depends_on: ['first', 'stray'] }, shared),
  ];
  const final_verify = `! grep stray ${OUT_OF_SCOPE}`;
  return { batch: { name, repo, jobs, final_verify, max_concurrent: dice.between(3, 7) }, parts };
}

/** The first job runs into its own budget, and the others into the batch's. */
function spending(name: string, dice: Dice): Order {
  const tasks = ['thrifty', 'lavish', 'wasteful'].map((key) => `${name}-${key}`);
  const jobs = tasks.map((task, i) => ({ prompt: promptFor(task), ...(i === 0 && { budget_tokens: 25_000 }) }));
  return {
    batch: { name, jobs, budget_usd: dice.between(100, 150) / 100 },
    parts: Object.fromEntries(tasks.map((task) => [task, { role: 'endless', file: '', steps: 0 }])),
  };
}
