import { setTimeout as sleep } from 'node:timers/promises';
import { Command, Option } from 'commander';
import { MODEL } from '../../src/cli/commands/demo/temp-daemon.ts';
import type { Simulator } from '../../src/simulator/types.ts';
import { count } from '../arguments.ts';
import { type Deployment, withLiteLlm } from '../litellm.ts';
import { withSimulator } from '../rig.ts';
import { CALLS_PER_JOB, EVEN, promptsOf, scriptOf } from '../workload.ts';
import { describeRun } from './columns.ts';
import { sluice } from './sluice.ts';

const MINUTE_MS = 60_000;
/** Long, so that the proxy's own work on a call is a small part of it. */
const LATENCY_MS = 2000;
const TIMEOUT_MS = 20 * MINUTE_MS;

interface Options {
  limit: 'rpm' | 'max_parallel_requests';
  size: number;
  jobs: number;
}

const deploymentOf = ({ url, key }: Simulator, { limit, size }: Options): Deployment => ({
  name: MODEL,
  params: { model: `openai/${MODEL}`, api_base: `${url}/v1`, api_key: key, [limit]: size },
});

/** LiteLLM counts requests by the minute on the clock, so part of the first minute has passed at the first call. */
function floorSeconds({ limit, size, jobs }: Options, firstCallAt: number): number {
  const calls = jobs * CALLS_PER_JOB;
  if (limit === 'max_parallel_requests') return (calls * LATENCY_MS) / size / 1000;
  return ((Math.ceil(calls / size) - 1) * MINUTE_MS - (firstCallAt % MINUTE_MS)) / 1000;
}

async function bench(program: string, options: Options, signal: AbortSignal): Promise<void> {
  const conditions = { script: scriptOf(EVEN), latencyMs: () => LATENCY_MS, limitHeaders: false };
  const figures = await withSimulator(conditions, (simulator) =>
    withLiteLlm(program, deploymentOf(simulator, options), signal, async (proxy) => {
      // A storm that started late in a minute could not use that minute's quota.
      if (options.limit === 'rpm') await sleep(MINUTE_MS - (Date.now() % MINUTE_MS), undefined, { signal });
      const trial = { simulator: proxy, prompts: promptsOf(EVEN, options.jobs), timeoutMs: TIMEOUT_MS, signal };
      const { attemptsSpent } = await sluice(2, { api: 'openai-chat' })(trial);
      const floor = floorSeconds(options, simulator.calls[0]?.startedAt ?? 0);
      const throttled = proxy.statuses().filter((status) => status === 429).length;
      return { ...simulator.ledger(), attemptsSpent, throttled, floorSeconds: floor };
    }),
  );
  console.log(`${options.jobs} six-call agents through LiteLLM, with ${options.limit} = ${options.size}.`);
  console.log(describeRun(figures, options.jobs));
}

export const litellm = (signal: AbortSignal): Command =>
  new Command('litellm')
    .description('A storm through the real LiteLLM proxy, which sets the limit, in front of the simulator.')
    .argument('<program>', 'the path of `litellm`, from `pip install "litellm[proxy]"`')
    .addOption(
      new Option('--limit <name>', "LiteLLM's setting").choices(['rpm', 'max_parallel_requests']).default('rpm'),
    )
    .option('--size <count>', 'its value', count, 160)
    .option('--jobs <count>', 'agents in the storm', count, 100)
    .action((program: string, options: Options) => bench(program, options, signal));
