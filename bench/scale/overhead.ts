import { fileURLToPath } from 'node:url';
import { Command } from 'commander';
import { execa } from 'execa';
import type { Script, Totals } from '../../src/simulator/types.ts';
import { count } from '../arguments.ts';
import { median, whole } from '../figures.ts';
import { AMPLE_LIMITS, requireSuccess, withRig, withSimulator } from '../rig.ts';
import { EVEN, promptsOf, scriptOf } from '../workload.ts';

const BARE_LOOP = fileURLToPath(new URL('bare-loop.mjs', import.meta.url));
const AT_ONCE = 50;

const turnsASecond = ({ served, seconds }: Totals): number => served / seconds;

async function compare(jobs: number, signal: AbortSignal): Promise<number> {
  const bodies: object[] = [];
  const answer = scriptOf(EVEN);
  const script: Script = (call) => {
    if (call.task === '0') bodies[call.turn] ??= call.body;
    return answer(call);
  };

  const durable = await withSimulator({ script, promptCache: false }, (simulator) =>
    withRig(simulator, { maxConcurrent: AT_ONCE, provider: AMPLE_LIMITS, signal }, async (rig) => {
      requireSuccess(await rig.run({ jobs: promptsOf(EVEN, jobs).map((prompt) => ({ prompt })) }));
      return turnsASecond(simulator.ledger());
    }),
  );
  const bare = await withSimulator({ script, promptCache: false }, async (simulator) => {
    const input = JSON.stringify({ url: simulator.url, key: simulator.key, bodies, jobs, atOnce: AT_ONCE });
    await execa(process.execPath, [BARE_LOOP], { input, extendEnv: false, cancelSignal: signal });
    return turnsASecond(simulator.ledger());
  });
  console.log(`Sluice ${whole(durable)} turns a second, the bare loop ${whole(bare)}: ${(durable / bare).toFixed(2)}`);
  return durable / bare;
}

export const overhead = (signal: AbortSignal): Command =>
  new Command('overhead')
    .description('Durable, metered turns a second, beside a loop of the same requests that saves nothing.')
    .option('--jobs <count>', 'six-call agents', count, 1000)
    .option('--runs <count>', 'runs', count, 5)
    .action(async ({ jobs, runs }: { jobs: number; runs: number }) => {
      const ratios: number[] = [];
      while (ratios.length < runs) ratios.push(await compare(jobs, signal));
      console.log(`The median is ${median(ratios).toFixed(2)} of the bare loop.`);
    });
