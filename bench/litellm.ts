// Runs the real LiteLLM proxy, for the benchmarks and for the test with a real model.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { freePort } from './free-port.ts';
import { pollUntil } from './poll.ts';

const KEY = 'sk-made-up-key-for-litellm';
const START_TIMEOUT_MS = 5 * 60_000;

export interface Deployment {
  /** The model's name for LiteLLM's clients. */
  name: string;
  /** LiteLLM's `litellm_params`: where the model is, and any limit on it. */
  params: object;
}

export interface LiteLlm {
  url: string;
  key: string;
  /** The HTTP status of each model call so far, from its access log. */
  statuses(): number[];
  stop(): Promise<void>;
}

/** LiteLLM retries nothing, so its client sees each error. It has no database. */
const configOf = ({ name, params }: Deployment): object => ({
  model_list: [{ model_name: name, litellm_params: { ...params, max_retries: 0 } }],
  router_settings: { num_retries: 0, optional_pre_call_checks: ['enforce_model_rate_limits'] },
  general_settings: { master_key: KEY },
});

export async function startLiteLlm(program: string, deployment: Deployment, signal: AbortSignal): Promise<LiteLlm> {
  const [home, port] = [await mkdtemp(join(tmpdir(), 'sluice-litellm-')), await freePort()];
  await writeFile(join(home, 'litellm.yaml'), stringify(configOf(deployment)));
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
  const child = spawn(program, args, { cwd: home, env, stdio: ['ignore', 'pipe', 'pipe'] });
  let log = '';
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (chunk: Buffer) => (log += chunk.toString()));

  const url = `http://127.0.0.1:${port}`;
  const isUp = async (): Promise<boolean> => (await fetch(`${url}/health/liveliness`).catch(() => {}))?.ok ?? false;
  const stop = (): Promise<void> => {
    child.kill('SIGKILL');
    return rm(home, { recursive: true, force: true });
  };
  try {
    await once(child, 'spawn');
    await pollUntil(async () => child.exitCode !== null || isUp(), { timeoutMs: START_TIMEOUT_MS, signal });
    if (!(await isUp())) throw new Error(`LiteLLM did not start:\n${log}`);
  } catch (error) {
    await stop();
    throw error;
  }
  const statuses = (): number[] => Array.from(log.matchAll(/"POST \S+ HTTP\/1.1" (\d+)/g), ([, code]) => Number(code));
  return { url, key: KEY, statuses, stop };
}

export async function withLiteLlm<Result>(
  program: string,
  deployment: Deployment,
  signal: AbortSignal,
  work: (proxy: LiteLlm) => Promise<Result>,
): Promise<Result> {
  const proxy = await startLiteLlm(program, deployment, signal);
  return work(proxy).finally(() => proxy.stop());
}
