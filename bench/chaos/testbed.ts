import { randomBytes } from 'node:crypto';
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { stringify } from 'smol-toml';
import { type Client, createClient, UnavailableError } from '../../src/client/client.ts';
import { retryingClient } from '../../src/client/retrying-client.ts';
import { readEnvironment } from '../../src/config/environment.ts';
import { createLog } from '../../src/config/log.ts';
import { MAIN } from '../../src/config/package.ts';
import { findRedis } from '../../src/redis-server/binary.ts';
import { Service, type ServiceOptions } from './service.ts';

export const KEY_VARIABLE = 'SIMULATOR_KEY';

export interface Daemon {
  redisUrl: string;
  config: object;
  /** A command prefix that runs the daemon in another namespace. */
  wrapper?: string[];
}

/** A run's temporary folder and the processes started in it. They inherit no environment variable except PATH. */
export class Testbed {
  readonly home = realpathSync(mkdtempSync(join(tmpdir(), 'sluice-chaos-')));
  readonly redisSocket = join(this.home, 'redis.sock');
  readonly providerKey = `sk-made-up-${randomBytes(12).toString('hex')}`;
  readonly services: Service[] = [];
  readonly #deferred: (() => void)[] = [];
  readonly #token = randomBytes(24).toString('base64url');

  /** Returns a subfolder's path, creating the folder if needed. */
  folder(...names: string[]): string {
    const path = join(this.home, ...names);
    mkdirSync(path, { recursive: true });
    return path;
  }

  start({ name, argv, env, ready }: Omit<ServiceOptions, 'cwd' | 'logFile'>): Service {
    // Every descendant inherits PATH, so a marker folder in it identifies the run's processes, even orphans.
    const PATH = [process.env.PATH, this.folder('marker')].join(delimiter);
    const [cwd, logFile] = [this.folder('home', name), join(this.folder('logs'), `${name}.log`)];
    const service = new Service({ name, argv, cwd, env: { PATH, HOME: cwd, ...env }, logFile, ready });
    this.services.push(service);
    return service;
  }

  /** The append-only file is never rewritten, so it holds every write of the run. */
  async startRedis(network = ['--port', '0']): Promise<Service> {
    const { command, env } = await findRedis({ env: process.env, log: createLog({}, (text) => text) });
    const storage = { dir: this.folder('redis'), save: '', appendonly: 'yes', appendfsync: 'no' };
    const settings = { ...storage, 'auto-aof-rewrite-percentage': '0', unixsocket: this.redisSocket };
    const flags = Object.entries(settings).flatMap(([name, value]) => [`--${name}`, value]);
    return this.start({ name: 'redis', argv: [command, ...flags, ...network], env, ready: /ready to accept/i }).up();
  }

  startApi(daemon: Daemon): Service {
    return this.startServe('api', 0, daemon);
  }

  startServe(name: string, workers: number, daemon: Daemon): Service {
    return this.#startDaemon(name, ['serve', '--workers', `${workers}`], /^Sluice is listening on (\S+)/, daemon);
  }

  startWorker(name: string, daemon: Daemon): Service {
    return this.#startDaemon(name, ['worker'], /Worker ready/, daemon);
  }

  /** A client that follows the API to its new port after each restart, and retries while the API is down. */
  clientOf(api: Service): Client {
    const client: Client = (method, path, body, options) => {
      const url = api.readyMatch?.[1];
      if (!url) return Promise.reject(new UnavailableError('The API is down.', false));
      const environment = readEnvironment({ SLUICE_URL: url, SLUICE_TOKEN: this.#token }, this.home);
      return createClient(environment)(method, path, body, options);
    };
    return retryingClient(client, () => {}, undefined, true);
  }

  /** Writes the config file that the daemon reads at its next start. */
  configure(name: string, config: object): void {
    writeFileSync(join(this.folder('home', name), 'sluice.toml'), stringify(config));
  }

  /** Registers a cleanup that runs after the processes have exited. */
  defer(undo: () => void): void {
    this.#deferred.push(undo);
  }

  async stop(): Promise<void> {
    await Promise.all(this.services.map((service) => service.close()));
    for (const undo of this.#deferred) undo();
  }

  remove(): void {
    rmSync(this.home, { recursive: true, force: true, maxRetries: 5 });
  }

  #startDaemon(name: string, args: string[], ready: RegExp, { redisUrl, config, wrapper = [] }: Daemon): Service {
    this.configure(name, config);
    const env = {
      SLUICE_DATA_DIR: this.folder('data', name),
      SLUICE_PORT: '0',
      SLUICE_TOKEN: this.#token,
      SLUICE_LOG_LEVEL: 'debug',
      REDIS_URL: redisUrl,
      [KEY_VARIABLE]: this.providerKey,
    };
    return this.start({ name, argv: [...wrapper, process.execPath, MAIN, ...args], env, ready });
  }
}

/** Runs `trial` in a new testbed, and exits with its result. The folder is kept only after a failure. */
export async function exitAfter(trial: (testbed: Testbed) => Promise<boolean>): Promise<never> {
  const testbed = new Testbed();
  const interrupted = new Promise<number>((resolve) => {
    for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => resolve(130));
  });
  const exitCode = trial(testbed).then(
    (holds) => (holds ? 0 : 1),
    (error: unknown) => (console.error(error), 1),
  );
  const code = await Promise.race([exitCode, interrupted]);
  await testbed.stop();
  if (code === 1) console.error(`\nThe logs, the repository and Redis's data are in ${testbed.home}`);
  else testbed.remove();
  process.exit(code);
}
