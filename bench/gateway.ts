import { fileURLToPath } from 'node:url';
import { Command } from 'commander';
import { execa } from 'execa';
import { MODEL } from '../src/cli/commands/demo/temp-daemon.ts';
import { type Rig, requireSuccess, withRig, withSimulator } from './rig.ts';

const CALLS = 5000;
const TIMER = [fileURLToPath(new URL('time-calls.mjs', import.meta.url)), `${CALLS}`];

/** One client times the same calls twice: straight to the simulator, and as a job whose calls are admitted and saved. */
async function measure(rig: Rig): Promise<void> {
  const env = { ANTHROPIC_BASE_URL: rig.simulator.url, ANTHROPIC_API_KEY: rig.simulator.key, SLUICE_MODEL: MODEL };
  const direct = Number((await execa(process.execPath, TIMER, { env, extendEnv: false })).stdout);

  const { id } = requireSuccess(await rig.run({ jobs: [{ prompt: 'Time it', agent: 'timer', max_turns: CALLS + 1 }] }));
  const relayed = Number((await rig.jobsOf(id))[0]?.result?.text);
  console.log(`The median of ${CALLS} streamed calls of 20 kB, one after another:`);
  console.log(
    `direct ${direct.toFixed(2)} ms, relayed ${relayed.toFixed(2)} ms, added ${(relayed - direct).toFixed(2)} ms.`,
  );
}

export const gateway = (signal: AbortSignal): Command =>
  new Command('gateway').description('The latency that the gateway adds to a call.').action(() => {
    const config = { agents: { timer: { runner: 'command', command: [process.execPath, ...TIMER] } } };
    return withSimulator({ script: () => ({ text: 'word '.repeat(100) }), promptCache: false }, (simulator) =>
      withRig(simulator, { maxConcurrent: 1, config, signal }, measure),
    );
  });
