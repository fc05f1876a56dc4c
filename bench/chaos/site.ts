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
  /** A command that runs it somewhere else. */
  wrapper?: string[];
}

/** One run's folder, and the processes that it starts there. They get nothing of the environment but PATH. */
export class Site {
  readonly home = realpathSync(mkdtempSync(join(tmpdir(), 'sluice-chaos-')));
  readonly redisSocket = join(this.home, 'redis.sock');
  readonly providerKey = `sk-made-up-${randomBytes(12).toString('hex')}`;
  readonly services: Service[] = [];
  readonly #deferred: (() => void)[] = [];
  readonly #token = randomBytes(24).toString('base64url');

  /** Made if it is not there. */
  folder(...names: string[]): string {
    const path = join(this.home, ...names);
    mkdirSync(path, { recursive: true });
    return path;
  }

  start({ name, argv, env, ready }: Omit<ServiceOptions, 'cwd' | 'logFile'>): Service {
    // Every helper inherits PATH, so a folder of ours in it marks the run's processes, whoever their parent is.
    const PATH = [process.env.PATH, this.folder('marker')].join(delimiter);
    const [cwd, logFile] = [this.folder('home', name), join(this.folder('logs'), `${name}.log`)];
    const service = new Service({ name, argv, cwd, env: { PATH, HOME: cwd, ...env }, logFile, ready });
    this.services.push(service);
    return service;
  }

  /** Its file is never rewritten, so it holds every write of the run. */
  async startRedis(network = ['--port', '0']): Promise<Service> {
    const { command, env } = await findRedis({ env: process.env, log: createLog({}, (text) => text) });
    const storage = { dir: this.folder('redis'), save: '', appendonly: 'yes', appendfsync: 'no' };
    const settings = { ...storage, 'auto-aof-rewrite-percentage': '0', unixsocket: this.redisSocket };
    const flags = Object.entries(settings).flatMap(([name, value]) => [`--${name}`, value]);
    return this.start({ name: 'redis', argv: [command, ...flags, ...network], env, ready: /ready to accept/i }).up();
  }

  startApi(daemon: Daemon): Service {
    return this.#startDaemon('api', ['serve', '--workers', '0'], /^Sluice is listening on (\S+)/, daemon);
  }

  startWorker(name: string, daemon: Daemon): Service {
    return this.#startDaemon(name, ['worker'], /Worker ready/, daemon);
  }

  /** It follows the API from port to port, and waits for it while it is away. */
  clientOf(api: Service): Client {
    const client: Client = (method, path, body, options) => {
      const url = api.greeting?.[1];
      if (!url) return Promise.reject(new UnavailableError('The API is down.', false));
      const environment = readEnvironment({ SLUICE_URL: url, SLUICE_TOKEN: this.#token }, this.home);
      return createClient(environment)(method, path, body, options);
    };
    return retryingClient(client, () => {}, undefined, true);
  }

  /** For the daemon's next start. */
  configure(name: string, config: object): void {
    writeFileSync(join(this.folder('home', name), 'sluice.toml'), stringify(config));
  }

  /** Has `undo` called once the processes have ended. */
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

/** Runs `trial` on a new site, and exits with its verdict. The folder stays only if there is something to look into. */
export async function exitAfter(trial: (site: Site) => Promise<boolean>): Promise<never> {
  const site = new Site();
  const interrupted = new Promise<number>((resolve) => {
    for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => resolve(130));
  });
  const verdict = trial(site).then(
    (holds) => (holds ? 0 : 1),
    (error: unknown) => (console.error(error), 1),
  );
  const code = await Promise.race([verdict, interrupted]);
  await site.stop();
  if (code === 1) console.error(`\nThe logs, the repository and Redis's data are in ${site.home}`);
  else site.remove();
  process.exit(code);
}
