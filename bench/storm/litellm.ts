import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { type AddressInfo, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Command, Option } from 'commander';
import { stringify } from 'yaml';
import { MODEL } from '../../src/cli/commands/demo/temp-daemon.ts';
import type { Simulator } from '../../src/simulator/types.ts';
import { count } from '../arguments.ts';
import { pollUntil } from '../poll.ts';
import { withSimulator } from '../rig.ts';
import { CALLS_PER_JOB, EVEN, promptsOf, scriptOf } from '../workload.ts';
import { describeRun } from './columns.ts';
import { sluice } from './sluice.ts';

export const KEY = 'sk-made-up-key-for-litellm';
const MINUTE_MS = 60_000;
/** Long, so that the proxy's own work on a call is a small part of it. */
const LATENCY_MS = 2000;
const TIMEOUT_MS = 20 * MINUTE_MS;

interface Options {
  limit: 'rpm' | 'max_parallel_requests';
  size: number;
  jobs: number;
}

interface Proxy extends Pick<Simulator, 'url' | 'key'> {
  /** The 429s in its access log. */
  throttled(): number;
}

async function freePort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}

const configOf = ({ url, key }: Simulator, { limit, size }: Options): object => ({
  model_list: [
    {
      model_name: MODEL,
      litellm_params: { model: `openai/${MODEL}`, api_base: `${url}/v1`, api_key: key, max_retries: 0, [limit]: size },
    },
  ],
  router_settings: { num_retries: 0, optional_pre_call_checks: ['enforce_model_rate_limits'] },
  general_settings: { master_key: KEY },
});

export async function withProxy<Result>(
  program: string,
  config: object,
  signal: AbortSignal,
  work: (proxy: Proxy) => Promise<Result>,
): Promise<Result> {
  const [home, port] = [await mkdtemp(join(tmpdir(), 'sluice-litellm-')), await freePort()];
  await writeFile(join(home, 'litellm.yaml'), stringify(config));
  const env = {
    HOME: home,
    PYTHONUNBUFFERED: '1',
    LITELLM_TELEMETRY_DISABLED: 'True',
    // Without these, LiteLLM downloads its tables at start-up, and reads any .env file above its own folder.
    LITELLM_LOCAL_MODEL_COST_MAP: 'True',
    LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS: 'True',
    LITELLM_MODE: 'PRODUCTION',
  };
  const args = ['--config', 'litellm.yaml', '--host', '127.0.0.1', '--port', `${port}`];
  const child = spawn(program, args, { cwd: home, env, stdio: ['ignore', 'pipe', 'ignore'] });
  let log = '';
  child.stdout.on('data', (chunk: Buffer) => (log += chunk.toString()));
  const url = `http://127.0.0.1:${port}`;
  const isUp = async (): Promise<boolean> => (await fetch(`${url}/health/liveliness`).catch(() => {}))?.ok ?? false;
  try {
    await once(child, 'spawn');
    await pollUntil(async () => child.exitCode !== null || isUp(), { timeoutMs: 5 * MINUTE_MS, signal });
    if (!(await isUp())) throw new Error(`LiteLLM did not start:\n${log}`);
    return await work({ url, key: KEY, throttled: () => log.match(/"POST \S+ HTTP\/1.1" 429/g)?.length ?? 0 });
  } finally {
    child.kill('SIGKILL');
    await rm(home, { recursive: true, force: true });
  }
}

/** LiteLLM counts requests by the minute on the clock, so part of the first minute has passed at the first call. */
function floorSeconds({ limit, size, jobs }: Options, firstCallAt: number): number {
  const calls = jobs * CALLS_PER_JOB;
  if (limit === 'max_parallel_requests') return (calls * LATENCY_MS) / size / 1000;
  return ((Math.ceil(calls / size) - 1) * MINUTE_MS - (firstCallAt % MINUTE_MS)) / 1000;
}

async function bench(program: string, options: Options, signal: AbortSignal): Promise<void> {
  const conditions = { script: scriptOf(EVEN), latencyMs: () => LATENCY_MS, limitHeaders: false };
  const figures = await withSimulator(conditions, (simulator) =>
    withProxy(program, configOf(simulator, options), signal, async (proxy) => {
      // A storm that started late in a minute could not use that minute's quota.
      if (options.limit === 'rpm') await sleep(MINUTE_MS - (Date.now() % MINUTE_MS), undefined, { signal });
      const trial = { simulator: proxy, prompts: promptsOf(EVEN, options.jobs), timeoutMs: TIMEOUT_MS, signal };
      const { attemptsSpent } = await sluice(2, { api: 'openai-chat' })(trial);
      const floor = floorSeconds(options, simulator.calls[0]?.startedAt ?? 0);
      return { ...simulator.ledger(), attemptsSpent, throttled: proxy.throttled(), floorSeconds: floor };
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
