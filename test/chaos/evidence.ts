const tokens = { input_tokens: 1000, cache_read_tokens: 0, cache_write_tokens: 0, output_tokens: 100 };
const usageOf = (calls) => ({
  ...tokens,
  input_tokens: 1000 * calls,
  output_tokens: 100 * calls,
  cost_usd: 0.0045 * calls,
});
const NOTHING = { calls: 0, tokens: 0, cost_usd: 0 };

export const call = (task, turn, startedAt, more = {}) => ({
  number: startedAt,
  task,
  turn,
  worker: 'worker-1',
  outcome: 'served',
  tokens: { ...tokens },
  startedAt,
  endedAt: startedAt + 500,
  written: [],
  found: [],
  ...more,
});

export const event = (type, jobId, at = 0, data = {}) => ({ type: `job.${type}`, jobId, at, data });

const job = (key, state, turns, more = {}) => ({
  id: key,
  key,
  prompt: `TASK:b0-${key}`,
  batch_id: 'batch',
  parent_id: null,
  branch: 'result',
  scope: ['notes.txt'],
  state,
  turns,
  failed_attempts: 0,
  started_at: new Date(0).toISOString(),
  usage: usageOf(turns),
  unconfirmed: { ...NOTHING },
  result: null,
  last_error: null,
  ...more,
});

/** A small run in which every invariant held, though a worker was killed with a call in flight. */
export function cleanRun() {
  const lost = { calls: 1, tokens: 3000, cost_usd: 0.03 };
  const overBudget = { reason: 'budget_exceeded', message: 'The budget is spent.' };
  const memory = { written: ['b0-first@1000'], found: ['b0-first@1000'] };
  const counts = { queued: 0, running: 0, succeeded: 1, dead: 1, cancelled: 1, skipped: 0 };
  return {
    accepted: [{ id: 'batch', size: 3 }],
    cancels: [{ jobId: 'dependent', isGranted: true }],
    waits: [{ id: 'dependent', waiting_on: 'dependency' }],
    scripts: { 'b0-first': { role: 'writer' }, 'b0-dependent': { role: 'writer' }, 'b0-spender': { role: 'endless' } },
    faults: [{ kind: 'kill a worker', target: 'worker-1', from: 10_200, to: 10_210 }],
    calls: [
      call('b0-first', 0, 1000),
      call('b0-spender', 0, 2000),
      call('b0-first', 1, 10_000, memory),
      call('b0-first', 1, 20_000, { ...memory, worker: 'worker-2' }),
    ],
    jobs: [
      job('first', 'succeeded', 2, { unconfirmed: lost, result: { commit: 'c1', text: 'Done: b0-first@1000' } }),
      job('dependent', 'cancelled', 0, { depends_on: ['first'] }),
      job('spender', 'dead', 1, { scope: [], budget_tokens: 2000, failed_attempts: 1, last_error: overBudget }),
    ],
    batches: [
      {
        id: 'batch',
        state: 'incomplete',
        counts,
        max_concurrent: 2,
        budget_usd: 0.05,
        usage: usageOf(3),
        unconfirmed: { ...lost },
      },
    ],
    events: [
      event('started', 'first'),
      event('started', 'spender'),
      event('dead', 'spender', 3000, overBudget),
      event('succeeded', 'first'),
      event('started', 'dependent'),
      event('cancelled', 'dependent'),
    ],
    commits: { result: [{ id: 'c1', jobId: 'first', files: ['notes.txt'], added: ['b0-first@1000'], removed: [] }] },
    untouched: { before: 'main a', after: 'main a' },
    crashes: [],
    leftovers: { processes: [], folders: [], holds: [], keys: [] },
    searches: [{ place: 'a log', bytes: 100, isFound: false }],
  };
}
