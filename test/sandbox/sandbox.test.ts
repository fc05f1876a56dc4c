import { once } from 'node:events';
import { existsSync, mkdtempSync, realpathSync, rmSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { SetupError } from '../../src/config/setup-error.ts';
import { createShells } from '../../src/sandbox/shells.ts';
import { until } from '../support/until.ts';
import { machine, put, sandboxWorks, sleeper } from './support.ts';

/** Creates a folder outside the temp folder, so that the sandbox shows it unless it is hidden. */
function visibleDir() {
  const dir = realpathSync(mkdtempSync(join(import.meta.dirname, '../../node_modules/.sluice-test-')));
  onTestFinished(() => rmSync(dir, { recursive: true, force: true }));
  return dir;
}

/** A folder on PATH is visible even if the whole project is checked out in the temp folder. */
const onPath = (...folders) => [...folders, process.env.PATH].join(':');

describe.skipIf(!sandboxWorks)('the sandbox', () => {
  test('has the workspace at one path, and nothing else of the host writable', async () => {
    const { data, open } = machine();
    const outside = visibleDir();
    const mirror = join(data, 'mirror');
    put(join(mirror, 'object'), 'borrowed\n');
    const { shells, shell, outputOf } = await open({ objectDirs: [mirror], env: { PATH: onPath(outside) } });
    expect([shells.sandbox, shell.root]).toEqual([{ active: true }, '/sluice/workspace']);
    expect(await outputOf(`cat ${mirror}/object`)).toBe('borrowed\n');
    for (const folder of [outside, mirror, data, '/sluice']) {
      expect(await outputOf(`touch ${folder}/new`)).toContain('Read-only file system');
    }
    expect(await outputOf('grep CapEff /proc/self/status')).toMatch(/\s0+\n/);
  });

  test('hides credentials, the configured paths and other workspaces, but not toolchains', async () => {
    const home = visibleDir();
    const secrets = ['.ssh/id', '.claude.json', '.config/gh/hosts', '.cargo/credentials.toml', 'data/b/f', 'app/.env'];
    for (const name of secrets) put(join(home, name), 'secret');
    put(join(home, 'data/mirror/object'), 'borrowed\n');
    put(join(home, 'app/README'), 'public\n');
    put(join(home, '.config/nvm/v20/lib/tool'), '#!/bin/sh\necho tool ran', 0o755);
    put(join(home, '.config/nvm/v20/bin/keep'), '');
    symlinkSync('../lib/tool', join(home, '.config/nvm/v20/bin/tool'));
    symlinkSync('app/.env', join(home, 'env-link'));

    const { outputOf } = await machine().open({
      env: { HOME: home, PATH: onPath(join(home, '.config/nvm/v20/bin'), join(home, 'bin'), home) },
      hidden: ['data', 'data/b', 'env-link', 'later.toml', 'never'].map((name) => join(home, name)),
      objectDirs: [join(home, 'data/mirror')],
    });
    put(join(home, 'later.toml'), 'secret');
    expect(await outputOf(`cd ${home}; grep -r secret .; ls data; cat app/README data/mirror/object; tool`)).toBe(
      'mirror\npublic\nborrowed\ntool ran\n',
    );
  });

  test('shows a toolchain in the temp folder, through a link too, and nothing beside it', async () => {
    const { base, open } = machine();
    put(join(base, 'kit/bin/tool'), '#!/bin/sh\ncat "${0%/*}/../lib/text"', 0o755);
    put(join(base, 'kit/lib/text'), 'tool ran\n');
    put(join(base, 'kit/token'), 'secret');
    put(join(base, 'beside'), 'secret');
    symlinkSync('kit', join(base, 'current'));
    const { outputOf } = await open({
      env: { PATH: onPath(join(base, 'current/bin')) },
      hidden: [join(base, 'kit/token')],
    });
    expect(await outputOf(`tool; grep -r secret ${base}`)).toBe('tool ran\n');
    expect(await outputOf(`mv ${base} ${base}-moved 2>/dev/null || tool`)).toBe('tool ran\n');
  });

  test("hides other processes, and runs no program of the job's outside", async () => {
    const { base, open } = machine();
    const { command, alive } = sleeper();
    const other = await open();
    const running = other.run(command).catch(() => {});
    await until('the other command', alive);
    for (const name of ['bwrap', 'sh', 'awk', 'mkfifo'])
      put(join(base, 'bin', name), `#!/bin/sh\n: >${base}/ran`, 0o755);

    const { outputOf } = await open({ jobEnv: { PATH: onPath(join(base, 'bin')) } });
    expect(await outputOf('cat /proc/[0-9]*/comm')).toMatch(/^sh\n(?!.*sleep)/s);
    expect(await outputOf('cat /proc/1/environ')).not.toContain('PATH');
    expect(existsSync(join(base, 'ran'))).toBe(false);
    await other.shell.close();
    await running;
  });

  test('shares the network unless told not to, and hides a socket either way', async () => {
    const socket = join(visibleDir(), 'socket');
    const listen = async (address) => {
      const server = createServer((client) => client.end()).listen(address);
      onTestFinished(() => void server.close());
      await once(server, 'listening');
      return server.address();
    };
    const { port } = await listen({ port: 0, host: '127.0.0.1' });
    await listen({ path: socket });
    const connect = `: </dev/tcp/127.0.0.1/${port}`;

    const online = await machine().open({ hidden: [socket] });
    expect((await online.run(connect)).exitCode).toBe(0);
    expect((await online.run(`test -S ${socket}`)).exitCode).toBe(1);
    expect((await (await machine().open({ network: false })).run(connect)).exitCode).toBe(1);
  });
});

describe.skipIf(process.platform !== 'linux')('where bubblewrap does not work', () => {
  function broken(changes) {
    const { base, options } = machine();
    put(join(base, 'bin/bwrap'), '#!/bin/sh\necho "bwrap: no namespaces" >&2; exit 1', 0o755);
    return createShells(options({ env: { PATH: onPath(join(base, 'bin')) }, ...changes }));
  }

  test('"auto" runs without it and gives the reason', async () => {
    const { sandbox } = await broken({ mode: 'auto' });
    expect(sandbox).toEqual({ active: false, reason: expect.stringMatching(/no namespaces.*allow them/) });
  });

  test('a setting that needs it is an error that names the fix', async () => {
    await expect(broken({ mode: 'required' })).rejects.toThrow(/"required".*no namespaces.*"auto"/);
    await expect(broken({ mode: 'auto', network: false })).rejects.toThrow(/network = false.*network = true/);
    await expect(broken({ mode: 'off', network: false })).rejects.toBeInstanceOf(SetupError);
  });
});

test.each(['relative', '~', '~/', '/'])('the cache path "%s" is refused', async (path) => {
  const options = machine().options({ mode: 'off', cachePaths: [path] });
  await expect(createShells(options)).rejects.toThrow('sandbox.cache_paths');
});
