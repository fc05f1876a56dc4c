import { Command } from 'commander';
import { steps, use } from '../../src/simulator/script.ts';
import type { ScriptedReply } from '../../src/simulator/types.ts';
import { count } from '../arguments.ts';
import { cpuSeconds } from '../cpu.ts';
import { mebibytes, whole } from '../figures.ts';
import { AMPLE_LIMITS, requireSuccess, withRig, withSimulator } from '../rig.ts';

const LATENCY_MS = 5000;
const TEXT = 'lorem '.repeat(700);

interface Options {
  jobs: number;
  turns: number;
  files?: true;
}

const note = (turn: number): ScriptedReply =>
  use('report_progress', { completed_steps: [TEXT], next_action: `${turn}` });
const write = (turn: number): ScriptedReply => use('write_file', { path: `${turn}.txt`, content: TEXT });

async function measure({ jobs, turns, files }: Options, signal: AbortSignal): Promise<void> {
  const answers = Array.from({ length: turns - 1 }, (_, turn) => (files && turn % 5 === 0 ? write : note)(turn));
  await withSimulator({ script: steps(...answers), latencyMs: () => LATENCY_MS, promptCache: false }, (simulator) =>
    withRig(simulator, { maxConcurrent: jobs, provider: AMPLE_LIMITS, signal }, async (rig) => {
      const idle = rig.workerBytes();
      let peak = idle;
      const watch = setInterval(() => (peak = Math.max(peak, rig.workerBytes())), 500);
      const batch = { jobs: Array.from({ length: jobs }, (_, job) => ({ prompt: `TASK:${job} ${TEXT}` })) };
      requireSuccess(await rig.run(batch).finally(() => clearInterval(watch)));

      const { peakInFlight, paidTwice, seconds } = simulator.ledger();
      console.log(`${whole(jobs)} agents of ${turns} turns, with up to ${whole(peakInFlight)} calls in flight.`);
      console.log(`They took ${seconds.toFixed(1)} s, of which the model took ${(turns * LATENCY_MS) / 1000} s.`);
      console.log(`The daemon and its programs used ${cpuSeconds(rig.pid).toFixed(1)} s of CPU.`);
      console.log(`The worker held ${mebibytes(idle)} idle and ${mebibytes(peak)} at most. Paid twice: ${paidTwice}.`);
    }),
  );
}

export const agents = (signal: AbortSignal): Command =>
  new Command('agents')
    .description('The memory of one worker that runs many agents at once.')
    .option('--jobs <count>', 'agents, all at once', count, 1000)
    .option('--turns <count>', 'turns of each, of 4 kB', count, 10)
    .option('--files', 'write a file every fifth turn, so that each agent has a workspace')
    .action((options: Options) => measure(options, signal));
