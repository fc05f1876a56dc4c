// What the gateway adds to a call. The same client times the same streamed requests twice: straight to the simulator,
// and as a `command` job, whose calls are each admitted, metered and saved.
import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { MODEL, startThrowaway } from '../src/cli/demo/throwaway.ts';
import type { Job } from '../src/jobs/job.ts';
import { startSimulator } from '../src/simulator/simulator.ts';
import { describeMachine } from './machine.ts';
import { pollUntil } from './poll.ts';

const BIN = new URL('../dist/src/cli/main.js', import.meta.url);
const CALLS = 1000;
const command = [process.execPath, fileURLToPath(new URL('time-calls.mjs', import.meta.url)), `${CALLS}`];

const machine = describeMachine();
const { signal } = new AbortController();
const simulator = await startSimulator({ script: () => ({ text: 'word '.repeat(100) }), promptCache: false });
const config = { agents: { timer: { runner: 'command', command } } };
const daemon = await startThrowaway({
  bin: BIN,
  simulator,
  workers: 1,
  maxConcurrent: 1,
  config,
  env: process.env,
  signal,
});
try {
  const env = { ANTHROPIC_BASE_URL: simulator.url, ANTHROPIC_API_KEY: simulator.key, SLUICE_MODEL: MODEL };
  const direct = Number((await promisify(execFile)(process.execPath, command.slice(1), { env })).stdout);

  let job = await daemon.client<Job>('POST', '/v1/jobs', { prompt: 'Time it', agent: 'timer', max_turns: CALLS + 1 });
  const hasEnded = async (): Promise<boolean> =>
    (job = await daemon.client<Job>('GET', `/v1/jobs/${job.id}`)).ended_at !== null;
  await pollUntil(hasEnded, { patienceMs: 120_000, signal });
  if (!job.result) throw new Error(`The job is ${job.state}: ${job.last_error?.message}`);

  const relayed = Number(job.result.text);
  console.log(
    `The median of ${CALLS} streamed calls of 20 kB, one after another, to a simulated provider.\n${machine}\n`,
  );
  console.log(
    `Direct ${direct.toFixed(2)} ms, through the gateway ${relayed.toFixed(2)} ms: it adds ${(relayed - direct).toFixed(2)} ms.`,
  );
} finally {
  await daemon.stop();
  await simulator.close();
}
