import { spawnSync } from 'node:child_process';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { withHint } from '../../src/sandbox/hints.ts';
import { describeHost } from '../../src/sandbox/host.ts';
import { sensitivePaths } from '../../src/sandbox/sensitive-paths.ts';
import { MODES, machine, put, sandboxWorks } from './support.ts';

describe.each(MODES)('with the sandbox %s', (mode) => {
  test('shows the JDK that JAVA_HOME names, wherever it is', async () => {
    const { home, open } = machine();
    const jdk = join(home, '.gradle/jdks/21');
    put(join(jdk, 'release'), '21\n');
    const { outputOf } = await open({ mode, env: { JAVA_HOME: jdk } });
    expect(await outputOf('cat $JAVA_HOME/release')).toBe('21\n');
  });

  test("keeps Gradle's daemons out of the shared cache, whatever options the job sets", async () => {
    const { outputOf } = await machine().open({ mode, cachePaths: ['~/.gradle'], jobEnv: { GRADLE_OPTS: '-Xmx1g' } });
    // Gradle's start script splits the options with xargs.
    const [temp, ...options] = (await outputOf('echo "$TMPDIR"; echo "$GRADLE_OPTS" | xargs -n1'))
      .trimEnd()
      .split('\n');
    expect(options).toEqual(['-Xmx1g', `-Dorg.gradle.daemon.registry.base=${temp}/gradle-daemons`]);
  });
});

describe.skipIf(!sandboxWorks)('in the sandbox', () => {
  test('a program that ignores HOME finds the private home and its caches', async () => {
    const { home, open } = machine();
    put(join(home, '.m2/repository/jar'), 'cached\n');
    const { outputOf } = await open({ cachePaths: ['~/.m2/repository'] });
    const { username } = userInfo();
    expect(await outputOf(`unset HOME; id -un; cat ~${username}/.m2/repository/jar`)).toBe(`${username}\ncached\n`);
    expect(await outputOf('id -u nobody')).toBe(spawnSync('id', ['-u', 'nobody'], { encoding: 'utf8' }).stdout);
    expect(await outputOf('test -w /etc/passwd || echo read-only')).toBe('read-only\n');
  });

  test('a write that is refused names cache_paths', async () => {
    const { outputOf } = await machine().open();
    expect(await outputOf('mkdir /sluice/cache')).toMatch(
      /Read-only file system\n\[Sluice: .*sandbox\.cache_paths\.\]\n$/,
    );
  });
});

test("the account's own credentials are private even when HOME names another folder", () => {
  const paths = sensitivePaths(describeHost({ HOME: '/srv/sluice' }).homes);
  expect(paths).toEqual(expect.arrayContaining(['/srv/sluice/.ssh', join(userInfo().homedir, '.ssh')]));
});

describe('the hint after a command', () => {
  const hintFor = (output, { exitCode = 1, sandboxed = true, network = true } = {}) =>
    withHint({ exitCode, timedOut: false, output }, { sandboxed, network }).output.slice(output.length);

  test.each([
    ['[ERROR] Could not create local repository at /srv/m2', {}, 'cache_paths'],
    ['go: mkdir /srv/go: read-only file system', {}, 'cache_paths'],
    ['npm error code EROFS', {}, 'cache_paths'],
    ['[ERROR] Could not transfer artifact a:b:pom:1 from/to central', {}, 'pass_env'],
    ['ERROR: No matching distribution found for internal-tools', {}, 'pass_env'],
    ['npm error code E401', {}, 'pass_env'],
    ['dial tcp: lookup proxy.example: no such host', { network: false }, 'sandbox.network'],
    ['ERROR: JAVA_HOME is not set and no java command could be found', {}, 'pass_env'],
    ['build.sh: line 3: REGISTRY: unbound variable', { sandboxed: false }, 'pass_env'],
  ])('"%s" names its setting', (output, options, setting) => {
    expect(hintFor(output, options)).toContain(setting);
  });

  test.each([
    ['App.java:3: error: cannot find symbol', {}],
    ['ReferenceError: MAX_SIZE is not defined', {}],
    ['warning: Read-only file system', { exitCode: 0 }],
    ['mkdir: Read-only file system', { sandboxed: false }],
  ])('"%s" gets none', (output, options) => {
    expect(hintFor(output, options)).toBe('');
  });
});
