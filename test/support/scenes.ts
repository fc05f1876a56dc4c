import { onTestFinished } from 'vitest';
import { steps, use } from '../../src/simulator/script.ts';
import { simulate } from './daemon.ts';
import { until } from './until.ts';

export const APIS = ['anthropic', 'openai-chat', 'openai-responses'];

export const bash = (command) => use('bash', { command });
export const write = (path, content) => use('write_file', { path, content });

/**
 * A provider that plays a scene for each task, so that one daemon can run many at once. A scene is a script, or a
 * list of answers by turn, any of which may be a script. `faults` has, by task and turn, mishaps that strike once each.
 */
export async function play(scenes, { faults = {}, ...options } = {}) {
  const over = latch();
  const answer = (call) => {
    const scene = scenes[call.task] ?? scenes.others ?? [];
    const step = Array.isArray(scene) ? steps(...scene.map((item) => () => [item]))(call) : scene;
    return typeof step === 'function' ? step(call) : step;
  };
  const simulator = await simulate({
    script: (call) => Promise.race([answer(call), over.opened.then(() => ({}))]),
    fault: ({ task, turn }) => faults[task]?.[turn]?.shift(),
    ...options,
  });
  onTestFinished(over.open);

  const callsOf = (task) => simulator.calls.filter((call) => call.task === task);
  return Object.assign(simulator, {
    callsOf,
    /** Waits until the task's call for that turn has arrived so many times. */
    asked: (task, turn, times = 1) =>
      until(`turn ${turn} of ${task}`, () => callsOf(task).filter((call) => call.turn === turn).length >= times),
  });
}

/** Holds answers back until the test opens it. */
export function latch() {
  let open;
  const opened = new Promise((resolve) => (open = resolve));
  return { open, opened, holding: (answer) => () => opened.then(() => answer) };
}

/** Submits a job for each task, and returns them by task. */
export const submit = (sluice, fields) =>
  mapValues(fields, (more, task) => sluice.job({ prompt: `TASK:${task}`, ...more }));

export const endings = (sluice, jobs) => mapValues(jobs, sluice.ended);

export const runAll = async (sluice, fields) => endings(sluice, await submit(sluice, fields));

export const deadOf = (reason, more = {}) => ({ state: 'dead', result: null, last_error: { reason }, ...more });

export const retry = (sluice, { id }, more = {}) =>
  sluice.ok('POST', '/v1/dead-letters/retry', { job_ids: [id], ...more });

async function mapValues(object, change) {
  const entries = Object.entries(object).map(async ([name, value]) => [name, await change(value, name)]);
  return Object.fromEntries(await Promise.all(entries));
}
