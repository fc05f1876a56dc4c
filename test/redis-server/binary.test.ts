import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { SetupError } from '../../src/config/setup-error.ts';
import { findRedis } from '../../src/redis-server/binary.ts';
import { refuseWindows } from '../../src/redis-server/errors.ts';
import { installAdvice } from '../../src/redis-server/install-advice.ts';
import { startEmbeddedRedis } from '../../src/redis-server/server.ts';
import { tempDir } from '../support/temp.ts';
import { execLine, recordingLog, redisCall, writeProgram } from './support.ts';

const real = await findRedis({ env: process.env, log: recordingLog().log });
const OLD_SERVER = 'echo Redis server v=6.0.16';

/** A machine with an empty cache, and nothing on its PATH but the stand-ins that a test installs. */
function fakeHost() {
  const home = tempDir();
  const env = { HOME: home, PATH: join(home, 'bin') };
  const { log, logged } = recordingLog();
  writeFileSync(join(home, 'calls'), '');
  const install = (name: string, body = '') =>
    writeProgram(join(env.PATH, name), `echo "${name} $*" >> "$HOME/calls"\n${body}`);

  return {
    env,
    log,
    logged,
    install,
    cache: join(home, '.cache', 'sluice'),
    calls: () => readFileSync(join(home, 'calls'), 'utf8'),
    find: (fetchSeconds?: number) => findRedis({ env, log, fetchSeconds }),
    /** Its server runs only if the library from a second package is on the library path. */
    installApt(server = `[ -e "\${LD_LIBRARY_PATH%%:*}/libnovel.so.9" ] || exit 127\n${execLine(real)}`) {
      writeProgram(join(home, 'deb-server'), server);
      install(
        'apt-get',
        `case "$*" in
          *' update') echo 'E: one source is broken' >&2; exit 100;;
          *--simulate*) printf 'Inst %s (1 Debian)\\n' libc6 libnovel9 redis-tools redis-server;;
          *' download '*) all="$*"; for name in \${all##* download }; do touch "$name.deb"; done;;
        esac`,
      );
      install(
        'dpkg',
        `mkdir -p "$3/usr/bin" "$3/usr/lib/some-triplet"
        case "$2" in
          */redis-server.deb) cp "$HOME/deb-server" "$3/usr/bin/redis-server";;
          */libnovel9.deb) touch "$3/usr/lib/some-triplet/libnovel.so.9";;
        esac`,
      );
    },
    installConda(name = 'micromamba') {
      writeProgram(join(home, 'conda-server'), execLine(real));
      install(
        name,
        'until [ "$1" = --prefix ]; do shift; done; mkdir -p "$2/bin"; cp "$HOME/conda-server" "$2/bin/redis-server"',
      );
    },
  };
}

test('takes the first server on PATH that runs and is recent enough', async () => {
  const { env, log } = fakeHost();
  const [broken, old, good] = [tempDir(), tempDir(), tempDir()];
  writeProgram(join(broken, 'redis-server'), 'exit 127');
  writeProgram(join(old, 'redis-server'), OLD_SERVER);
  writeProgram(join(good, 'valkey-server'), execLine(real));

  const found = await findRedis({ env: { ...env, PATH: [broken, old, good].join(':') }, log });

  expect(found).toEqual({ command: join(good, 'valkey-server'), env: {} });
});

test('fetches through apt with the libraries that this release lacks, and the server runs', async () => {
  const { env, log, ...host } = fakeHost();
  host.installApt();

  const redis = await startEmbeddedRedis({ dataDir: tempDir(), env, log });
  const reply = await redisCall(redis.socket, 'PING').finally(() => redis.stop());

  expect(reply).toBe('PONG');
  expect(host.calls()).toMatch(/ download redis-server redis-tools libnovel9$/m);
  expect(host.calls()).toContain(`Dir::State::Lists=${host.cache}/`);
  expect(host.logged()).toContain('Fetching one with apt-get');
});

test.each(['micromamba', 'mamba', 'conda'])(
  "falls back to %s, with only conda-forge, when apt's server is too old",
  async (tool) => {
    const host = fakeHost();
    host.installApt(OLD_SERVER);
    host.installConda(tool);

    expect((await host.find()).command).toContain(host.cache);
    expect(host.calls()).toContain('--override-channels --channel conda-forge redis-server');
  },
);

test('many callers at once fetch one copy, and leave nothing else', async () => {
  const host = fakeHost();
  host.installConda();

  const found = await Promise.all(Array.from({ length: 5 }, () => host.find()));
  found.push(await host.find());

  expect(new Set(found.map(({ command }) => command)).size).toBe(1);
  expect(host.calls().match(/^micromamba /gm)).toHaveLength(1);
  expect(readdirSync(host.cache).sort()).toEqual([expect.stringMatching(/^redis-/), 'run']);
});

test('replaces a cached copy that no longer runs', async () => {
  const host = fakeHost();
  host.installConda();
  const { command } = await host.find();
  writeProgram(command, 'exit 127');

  await host.find();

  expect(readFileSync(command, 'utf8')).toContain(execLine(real));
});

test('honours XDG_CACHE_HOME', async () => {
  const { env, log, ...host } = fakeHost();
  host.installConda();
  const cache = tempDir();

  expect((await findRedis({ env: { ...env, XDG_CACHE_HOME: cache }, log })).command).toContain(join(cache, 'sluice'));
});

test('gives up on a package tool that hangs', async () => {
  const host = fakeHost();
  host.install('micromamba', 'trap "" TERM; exec sleep 600');

  await expect(host.find(0.3)).rejects.toThrow('took too long');
  expect(readdirSync(host.cache)).toEqual(['run']);
});

test('when every source fails, says what was tried and what to do', async () => {
  const host = fakeHost();
  writeProgram(join(host.env.PATH, 'redis-server'), OLD_SERVER);
  host.install('apt-get', 'echo "E: no network" >&2; exit 100');
  host.install('dpkg');

  const error = await host.find().catch((failure) => failure);

  expect(error).toBeInstanceOf(SetupError);
  expect(error.message).toMatch(/version 6\.0 is too old.*no network.*install redis.*REDIS_URL/s);
});

test('does not advise a package that it found to be too old', async () => {
  const host = fakeHost();
  host.installApt(OLD_SERVER);

  const error = await host.find().catch((failure) => failure);

  expect(error.message).toContain('version 6.0 is too old');
  expect(error.message).not.toContain('apt-get install');
});

test.each([
  ['linux', 'apt-get', false, 'sudo apt-get install redis-server'],
  ['linux', 'dnf', false, 'sudo dnf install redis'],
  ['linux', 'apk', true, 'apk add redis'],
  ['linux', 'pacman', false, 'sudo pacman -S valkey'],
  ['darwin', 'git', false, 'brew install redis'],
] as const)('on %s with %s, advises one command', (platform, tool, isRoot, command) => {
  const { env, install } = fakeHost();
  install(tool);

  expect(installAdvice({ platform, env, isRoot, packageIsTooOld: false })).toBe(`Install it with:\n\n  ${command}`);
});

test('on Windows, advises WSL', () => {
  expect(() => refuseWindows('win32')).toThrow('wsl --install');
});
