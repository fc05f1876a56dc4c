import { randomBytes } from 'node:crypto';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { stringify } from 'smol-toml';
import { type Client, createClient, listAll } from '../../../client/client.ts';
import { readEnvironment } from '../../../config/environment.ts';
import { createLog } from '../../../config/log.ts';
import { MAIN } from '../../../config/package.ts';
import { SetupError } from '../../../config/setup-error.ts';
import type { Job } from '../../../jobs/job.ts';
import { type ChildProcess, killGroup, startProcess } from '../../../process/start.ts';
import { asObject, type Json, parseJson } from '../../../providers/json.ts';
import { findRedis } from '../../../redis-server/binary.ts';
import type { Simulator } from '../../../simulator/types.ts';

export const MODEL = 'simulated-model';

export const PRICES = {
  input_usd_per_million: 3,
  output_usd_per_million: 15,
  cache_read_usd_per_million: 0.3,
  cache_write_usd_per_million: 3.75,
};

const OUTPUT_TAIL_LINES = 10;
const STOP_TIMEOUT_MS = 15_000;

export interface TempDaemonOptions {
  simulator: Pick<Simulator, 'url' | 'key'>;
  workers: number;
  maxConcurrent: number;
  /** Extra keys for the provider's table in sluice.toml. */
  provider?: object;
  /** Extra tables for sluice.toml. */
  config?: object;
  /** The entry point of another build of Sluice. Default: this one. */
  main?: string;
  /** The daemon inherits only the variables that locate programs, the cache and the temporary folder. */
  env: NodeJS.ProcessEnv;
  /** Receives every log entry of the daemon and its workers, including `debug` entries. */
  onLog?: (entry: Json) => void;
  /** Aborts the startup. */
  signal: AbortSignal;
}

export interface TempDaemon {
  url: string;
  pid: number;
  dataDir: string;
  client: Client;
  jobsOf(batchId: string): Promise<Job[]>;
  /** Stops the daemon's processes and removes its files. */
  stop(): Promise<void>;
}

/** Starts a real `sluice serve` on a free port, with its own Redis and home folder and a simulator as its only provider. */
export async function startTempDaemon(options: TempDaemonOptions): Promise<TempDaemon> {
  // Download Redis here if it is missing: that may need proxy and package settings that the daemon does not inherit.
  await findRedis({ env: options.env, log: createLog({}, (text) => text) });

  const home = mkdtempSync(join(tmpdir(), 'sluice-daemon-'));
  const env = environmentOf(options, home);
  writeFileSync(join(home, 'sluice.toml'), stringify(configOf(options)));

  // The daemon has its own process group, so Ctrl-C reaches it only through `stop`.
  // If this process is killed, the IPC channel closes and the daemon stops.
  const { main = MAIN, workers } = options;
  const daemon = await startProcess(process.execPath, [main, 'serve', '--workers', `${workers}`], {
    cwd: home,
    env,
    detached: true,
    stdio: ['ignore', 'pipe', 'pipe', 'ipc'],
  });
  const closed = new Promise((resolve) => daemon.once('close', resolve));

  const destroy = (): void => {
    killGroup(daemon, 'SIGKILL');
    rmSync(home, { recursive: true, force: true, maxRetries: 5 });
  };
  process.once('exit', destroy);

  async function stop(): Promise<void> {
    daemon.kill('SIGTERM');
    const timer = setTimeout(() => killGroup(daemon, 'SIGKILL'), STOP_TIMEOUT_MS);
    await closed;
    clearTimeout(timer);
    process.off('exit', destroy);
    rmSync(home, { recursive: true, force: true, maxRetries: 5 });
  }

  try {
    const url = await waitUntilListening(daemon, closed, options);
    const client = createClient(readEnvironment({ ...env, SLUICE_URL: url }, home));
    return {
      url,
      pid: Number(daemon.pid),
      dataDir: join(home, 'data'),
      client,
      jobsOf: (batchId) => listAll<Job>(client, '/v1/jobs', { batch_id: batchId }),
      stop,
    };
  } catch (error) {
    await stop();
    throw error;
  }
}

function environmentOf({ env, simulator, onLog }: TempDaemonOptions, home: string): NodeJS.ProcessEnv {
  return {
    PATH: env.PATH,
    LD_LIBRARY_PATH: env.LD_LIBRARY_PATH,
    TMPDIR: env.TMPDIR,
    HOME: home,
    // A downloaded Redis is cached here.
    XDG_CACHE_HOME: env.XDG_CACHE_HOME || join(env.HOME || homedir(), '.cache'),
    SLUICE_DATA_DIR: join(home, 'data'),
    SLUICE_PORT: '0',
    SLUICE_TOKEN: randomBytes(24).toString('base64url'),
    SLUICE_LOG_LEVEL: onLog ? 'debug' : 'info',
    SIMULATOR_KEY: simulator.key,
  };
}

function configOf({ simulator, maxConcurrent, provider, config }: TempDaemonOptions): object {
  const table = {
    api: 'anthropic',
    base_url: simulator.url,
    api_key_env: 'SIMULATOR_KEY',
    models: { [MODEL]: PRICES },
  };
  return {
    max_concurrent: maxConcurrent,
    // The data is temporary, so there is no reason to wait for replies in flight.
    shutdown_grace_seconds: 1,
    providers: { simulator: { ...table, ...provider } },
    defaults: { model: MODEL },
    ...config,
  };
}

/** Reads the daemon's output for as long as it lives, and resolves with its address once every worker is ready. */
function waitUntilListening(
  daemon: ChildProcess,
  closed: Promise<unknown>,
  { onLog, signal }: TempDaemonOptions,
): Promise<string> {
  const outputTail: string[] = [];
  return new Promise((resolve, reject) => {
    for (const stream of [daemon.stdout, daemon.stderr].filter((pipe) => pipe !== null)) {
      createInterface(stream).on('line', (line) => {
        if (outputTail.push(line) > OUTPUT_TAIL_LINES) outputTail.shift();
        const url = /^Sluice is listening on (\S+)/.exec(line)?.[1];
        if (url) resolve(url);
        else if (line.startsWith('{')) onLog?.(asObject(parseJson(line)));
      });
    }
    void closed.then(() => reject(new SetupError(`\`sluice serve\` did not start:\n${outputTail.join('\n')}`)));
    const giveUp = (): void => reject(signal.reason);
    if (signal.aborted) giveUp();
    signal.addEventListener('abort', giveUp);
    void closed.then(() => signal.removeEventListener('abort', giveUp));
  });
}
