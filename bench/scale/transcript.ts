import { Command } from 'commander';
import { MODEL } from '../../src/cli/commands/demo/temp-daemon.ts';
import { use } from '../../src/simulator/script.ts';
import type { Script } from '../../src/simulator/types.ts';
import { count } from '../arguments.ts';
import { median, whole } from '../figures.ts';
import { AMPLE_LIMITS, type Rig, requireSuccess, withRig, withSimulator } from '../rig.ts';

const SPAN = 20;
/** The context window is large enough that the agent never summarises. */
const provider = { ...AMPLE_LIMITS, models: { [MODEL]: { context_tokens: 10_000_000 } } };

async function measure(turns: number, signal: AbortSignal): Promise<void> {
  let watched: Rig | undefined;
  const logSizes: number[] = [];
  const script: Script = async ({ turn }) => {
    logSizes.push((await watched?.info('aof_current_size')) ?? 0);
    const content = `${turn} ${'lorem '.repeat(330)}`;
    return turn < turns ? use('write_file', { path: 'notes.txt', content }) : { text: 'Done.' };
  };
  await withSimulator({ script }, (simulator) =>
    withRig(simulator, { maxConcurrent: 1, provider, signal }, async (rig) => {
      watched = rig;
      requireSuccess(await rig.run({ jobs: [{ prompt: 'TASK:long', max_turns: turns + 1 }] }));
    }),
  );

  const written = logSizes.slice(1).map((size, turn) => size - (logSizes[turn] ?? 0));
  const [first, last] = [median(written.slice(0, SPAN)), median(written.slice(-SPAN))];
  console.log(
    `Each of ${written.length} turns rewrites a file of 2 kB, and adds this much to Redis's append-only file:`,
  );
  console.log(`${whole(first)} bytes in the first ${SPAN}, ${whole(last)} in the last: ${(last / first).toFixed(2)}.`);
}

export const transcript = (signal: AbortSignal): Command =>
  new Command('transcript')
    .description('The bytes that a turn writes, early and late in a long job.')
    .option('--turns <count>', 'turns', count, 200)
    .action(({ turns }: { turns: number }) => measure(turns, signal));
