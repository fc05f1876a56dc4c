import { writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { stringify } from 'smol-toml';
import { onTestFinished } from 'vitest';
import { MAIN } from '../../src/config/package.ts';
import { startSimulator } from '../../src/simulator/simulator.ts';
import { serveInProcess, workerInProcess } from './in-process.ts';
import { startProcess } from './processes.ts';
import { startRedis } from './redis.ts';
import { tempDir } from './temp.ts';
import { until } from './until.ts';

export const BIN = MAIN;
export const TOKEN = 'test-token-0123456789abcdef';
export const PRICES = {
  input_usd_per_million: 3,
  output_usd_per_million: 15,
  cache_read_usd_per_million: 0.3,
  cache_write_usd_per_million: 3.75,
};

/**
 * A test's processes live for seconds, too short for optimising compilers or a slowly growing heap to pay off.
 * `serve` passes these flags on to its workers.
 */
const V8_FLAGS = ['--no-opt', '--liftoff-only', '--min-semi-space-size=16', '--initial-old-space-size=128'];

const FINAL_STATES = ['succeeded', 'dead', 'cancelled', 'skipped', 'incomplete'];
/** A test may wait for many jobs at once, and a final state lasts, so it is polled less often than others. */
const FINAL_STATE_POLL_MS = 400;

/** A simulated provider that lasts as long as the current test. */
export async function simulate(options) {
  const simulator = await startSimulator({ key: 'sk-made-up-key-for-tests', ...options });
  onTestFinished(() => simulator.close());
  return simulator;
}

/** The table for a provider in sluice.toml. */
export const providerFor = (simulator, more = {}) => ({
  api: 'anthropic',
  base_url: simulator.url,
  api_key_env: 'TEST_KEY',
  models: { 'test-model': PRICES },
  ...more,
});

/**
 * Like `startSluice` at a fraction of the cost, because the API and its workers run in the test's process.
 * `server` has only `stop`, `stderr` and `signInCode`. `worker` and `command` still start processes, so a test can kill those.
 */
export const startInProcess = (simulator, options) => startSluice(simulator, { ...options, inProcess: true });

/**
 * The built `sluice serve`, with `simulator` as its provider "main" and a Redis of its own.
 * With `redis: false` it uses the embedded one. With `start: false` it is only configured.
 */
export async function startSluice(
  simulator,
  { workers = 1, config = {}, provider = {}, env = {}, redis, start = true, bin = BIN, inProcess = false } = {},
) {
  const home = tempDir();
  redis ??= await startRedis();
  const configure = (settings) =>
    writeFileSync(
      join(home, 'sluice.toml'),
      stringify({
        ...settings,
        providers: { main: providerFor(simulator, provider), ...settings.providers },
        defaults: { provider: 'main', model: 'test-model', backoff_seconds: 0.05, ...settings.defaults },
      }),
    );
  configure(config);

  const variables = {
    HOME: home,
    // On a machine with no Redis installed, the fetched one is in this cache.
    XDG_CACHE_HOME: process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'),
    SLUICE_DATA_DIR: join(home, 'data'),
    SLUICE_PORT: '0',
    SLUICE_TOKEN: TOKEN,
    TEST_KEY: simulator.key,
    ...(redis && { REDIS_URL: redis.url }),
    ...env,
  };
  const command = (args, more = {}, cwd = home, wrapper = []) => {
    const [program, ...rest] = [...wrapper, process.execPath, ...V8_FLAGS, bin, ...args];
    return startProcess(program, rest, {
      cwd,
      env: { ...variables, SLUICE_CONFIG: join(home, 'sluice.toml'), SLUICE_URL: sluice.url, ...more },
    });
  };
  const waitForOutput = (child, what, pattern) =>
    until(what, () => {
      if (child.hasExited()) throw new Error(`The process exited during the wait for ${what}:\n${child.stderr()}`);
      return pattern.exec(child.stdout() + child.stderr());
    });

  async function request(method, path, body, headers = {}) {
    const response = await fetch(sluice.url + path, {
      method,
      headers: {
        authorization: `Bearer ${TOKEN}`,
        ...(body !== undefined && { 'content-type': 'application/json' }),
        ...headers,
      },
      body: body === undefined || typeof body === 'string' || Buffer.isBuffer(body) ? body : JSON.stringify(body),
    });
    const text = await response.text();
    const isJson = /^application\/(problem\+)?json\b/.test(response.headers.get('content-type'));
    return { status: response.status, headers: response.headers, body: isJson ? JSON.parse(text) : text };
  }

  async function ok(method, path, body) {
    const response = await request(method, path, body);
    if (response.status >= 300)
      throw new Error(`${method} ${path} returned ${response.status}: ${JSON.stringify(response.body)}`);
    return response.body;
  }

  const get = ({ id }) => ok('GET', `/v1/${id.startsWith('batch_') ? 'batches' : 'jobs'}/${id}`);
  const when = (item, predicate, maxPauseMs) =>
    until(
      `${item.id} to meet ${predicate}`,
      () => get(item).then((found) => predicate(found) && found),
      undefined,
      maxPauseMs,
    );

  const sluice = {
    home,
    dataDir: variables.SLUICE_DATA_DIR,
    redis,
    url: undefined,
    server: undefined,
    /** Rewrites sluice.toml, for the next start. */
    configure,
    command,
    async start(more) {
      if (inProcess) {
        sluice.server = await serveInProcess({ ...variables, ...more }, home, workers);
        sluice.url = sluice.server.url;
        return;
      }
      sluice.server = command(['serve', '--workers', `${workers}`], more);
      sluice.url = (await waitForOutput(sluice.server, 'serve to start', /Sluice is listening on (\S+)/))[1];
    },
    /** A worker with a data directory of its own, as on another machine. */
    async worker(more, wrapper) {
      const worker = command(['worker'], { SLUICE_DATA_DIR: tempDir(), ...more }, home, wrapper);
      await waitForOutput(worker, 'a worker to start', /Worker ready/);
      return worker;
    },
    /** Like `worker`, for one that the test does not kill. */
    workerInProcess: (more) => workerInProcess({ ...variables, SLUICE_DATA_DIR: tempDir(), ...more }, home),
    request,
    ok,
    get,
    /** Waits until `predicate` is true of the job or batch, and returns it. */
    when,
    job: (job) => ok('POST', '/v1/jobs', job),
    batch: (batch) => ok('POST', '/v1/batches', batch),
    jobsOf: async ({ id }) => (await ok('GET', `/v1/jobs?batch_id=${id}&limit=1000`)).items,
    ended: (item) => when(item, ({ state }) => FINAL_STATES.includes(state), FINAL_STATE_POLL_MS),
    async succeeded(item) {
      const found = await sluice.ended(item);
      if (found.state !== 'succeeded')
        throw new Error(`${item.id} is ${found.state}: ${JSON.stringify(found.last_error)}`);
      return found;
    },
  };
  if (start) await sluice.start();
  return sluice;
}
