import { fileURLToPath } from 'node:url';
import { Command } from 'commander';
import { execa } from 'execa';
import { MODEL } from '../src/cli/commands/demo/temp-daemon.ts';
import type { NewClientKey } from '../src/jobs/client-key.ts';
import { count } from './arguments.ts';
import { type Deployment, withLiteLlm } from './litellm.ts';
import { type Rig, requireSuccess, withRig, withSimulator } from './rig.ts';

const TIMER = fileURLToPath(new URL('time-calls.mjs', import.meta.url));

interface Options {
  calls: number;
  litellm?: string;
}

/** LiteLLM speaks the client's own format to the simulator, so it has nothing to translate, and it has no limit. */
const deploymentOf = ({ url, key }: Rig['simulator']): Deployment => ({
  name: MODEL,
  params: { model: `anthropic/${MODEL}`, api_base: url, api_key: key },
});

/** One client times the same calls on each path to the simulator. */
async function measure(rig: Rig, { calls, litellm }: Options, signal: AbortSignal): Promise<void> {
  async function timeCalls({ url, key }: Rig['simulator']): Promise<number> {
    const env = { ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: key, SLUICE_MODEL: MODEL };
    return Number((await execa(process.execPath, [TIMER, `${calls}`], { env, extendEnv: false })).stdout);
  }

  // The first pass warms up the simulator, which would otherwise slow only the direct calls.
  await timeCalls(rig.simulator);
  const direct = await timeCalls(rig.simulator);
  const print = (path: string, ms: number): void =>
    console.log(`${path.padEnd(12)}${ms.toFixed(2)} ms, added ${(ms - direct).toFixed(2)} ms`);
  console.log(`The median of ${calls} streamed calls of 20 kB to the simulator, one after another:`);
  print('direct', direct);

  const { id } = requireSuccess(await rig.run({ jobs: [{ prompt: 'Time it', agent: 'timer', max_turns: calls + 1 }] }));
  print('job', Number((await rig.jobsOf(id))[0]?.result?.text));

  const { base_url, key } = await rig.client<NewClientKey>('POST', '/v1/client-keys', { name: 'timer' });
  print('client key', await timeCalls({ url: base_url, key }));

  if (litellm) print('LiteLLM', await withLiteLlm(litellm, deploymentOf(rig.simulator), signal, timeCalls));
}

export const gateway = (signal: AbortSignal): Command =>
  new Command('gateway')
    .description('The latency that the gateway adds to a call of a job and of a client key.')
    .option('--calls <count>', 'calls on each path', count, 5000)
    .option('--litellm <program>', 'also time the real LiteLLM proxy, from `pip install "litellm[proxy]"`')
    .action((options: Options) => {
      const command = [process.execPath, TIMER, `${options.calls}`];
      const config = { agents: { timer: { runner: 'command', command } } };
      return withSimulator({ script: () => ({ text: 'word '.repeat(100) }), promptCache: false }, (simulator) =>
        withRig(simulator, { maxConcurrent: 1, config, signal }, (rig) => measure(rig, options, signal)),
      );
    });
