import { onTestFinished } from 'vitest';
import { steps, use } from '../../src/simulator/script.ts';
import { simulate } from './daemon.ts';
import { until } from './until.ts';

export const APIS = ['anthropic', 'openai-chat', 'openai-responses'];

export const bash = (command) => use('bash', { command });
export const write = (path, content) => use('write_file', { path, content });

/**
 * A simulated provider with a script for each task, so that one daemon can run many tasks at once. A script is a
 * function, or a list of replies by turn, each of which may be a function. `others` is the default script.
 * `faults` lists, by task and turn, faults that are injected once each.
 */
export async function simulateTasks(scripts, { faults = {}, ...options } = {}) {
  const testEnded = latch();
  const answer = (call) => {
    const script = scripts[call.task] ?? scripts.others ?? [];
    const step = Array.isArray(script) ? steps(...script.map((item) => () => [item]))(call) : script;
    return typeof step === 'function' ? step(call) : step;
  };
  const simulator = await simulate({
    script: (call) => Promise.race([answer(call), testEnded.opened.then(() => ({}))]),
    fault: ({ task, turn }) => faults[task]?.[turn]?.shift(),
    ...options,
  });
  onTestFinished(testEnded.open);

  const callsOf = (task) => simulator.calls.filter((call) => call.task === task);
  return Object.assign(simulator, {
    callsOf,
    /** Waits until the task's call for that turn has arrived `times` times. */
    waitForCall: (task, turn, times = 1) =>
      until(`turn ${turn} of ${task}`, () => callsOf(task).filter((call) => call.turn === turn).length >= times),
  });
}

/** A latch whose `holding(reply)` delays a reply until the test calls `open`. */
export function latch() {
  let open;
  const opened = new Promise((resolve) => (open = resolve));
  return { open, opened, holding: (answer) => () => opened.then(() => answer) };
}

/** Submits a job for each task, and returns them by task. */
export const submit = (sluice, fields) =>
  mapValues(fields, (more, task) => sluice.job({ prompt: `TASK:${task}`, ...more }));

export const allEnded = (sluice, jobs) => mapValues(jobs, sluice.ended);

export const runAll = async (sluice, fields) => allEnded(sluice, await submit(sluice, fields));

export const deadWith = (reason, more = {}) => ({ state: 'dead', result: null, last_error: { reason }, ...more });

export const retry = (sluice, { id }, more = {}) =>
  sluice.ok('POST', '/v1/dead-letters/retry', { job_ids: [id], ...more });

async function mapValues(object, change) {
  const entries = Object.entries(object).map(async ([name, value]) => [name, await change(value, name)]);
  return Object.fromEntries(await Promise.all(entries));
}
