import { execFileSync } from 'node:child_process';
import { readdirSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, join } from 'node:path';
import { PassThrough } from 'node:stream';
import { setImmediate } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { SIGN_IN_LOG_MESSAGE } from '../../src/api/sign-in.ts';
import { UserPrompts } from '../../src/cli/commands/demo/user-prompts.ts';
import { BIN } from '../support/daemon.ts';
import { startProcess } from '../support/processes.ts';
import { tempDir } from '../support/temp.ts';
import { until } from '../support/until.ts';

/** Every user setting here is invalid, so the demo fails if it reads one. */
function startDemo() {
  const [home, temp] = [tempDir(), tempDir()];
  writeFileSync(join(home, 'sluice.toml'), 'not toml');
  writeFileSync(join(home, '.env'), 'SLUICE_LOG_LEVEL=none');
  const env = {
    HOME: home,
    TMPDIR: temp,
    XDG_CACHE_HOME: process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'),
    SLUICE_CONFIG: join(home, 'sluice.toml'),
    SLUICE_DATA_DIR: join(home, 'data'),
    SLUICE_PORT: 'none',
    REDIS_URL: 'none',
  };
  return { home, temp, demo: startProcess(process.execPath, [BIN, 'demo'], { cwd: home, env }) };
}

const expectNoDaemon = (stdout) => expect(fetch(/is up at (\S+)/.exec(stdout)[1])).rejects.toThrow('fetch failed');

test('the demo lands every job through all three injected failures, and leaves only the repository', async () => {
  const { home, temp, demo } = startDemo();
  const { code, stdout, stderr } = await demo.result();

  expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
  expect(stdout).toMatch(/simulated.*Throttled.*Quota outage.*SIGKILL.*30\/30 done.*Bill: +\$\d/s);
  expect(stdout).toMatch(/Attempts spent: +0\n/);
  expect(stdout).not.toContain('\x1b');
  // On a busy machine, the worker can be killed after a reply arrives and before it is saved, which costs that turn.
  const figure = (pattern) => Number(pattern.exec(stdout)[1]);
  expect(figure(/Turns paid twice: +(\d+)/)).toBeLessThanOrEqual(figure(/with (\d+) of the jobs/));

  const repo = /Repository: +(.+)/.exec(stdout)[1];
  const branch = /Branch: +([^,]+)/.exec(stdout)[1];
  const git = (...args) => execFileSync('git', args, { cwd: repo, env: { PATH: process.env.PATH }, encoding: 'utf8' });
  expect(git('rev-list', '--count', `main..${branch}`)).toBe('30\n');
  expect(git('show', `${branch}:bin/days-to-hours.sh`)).toContain('echo $((seconds / 3600))');
  expect(readdirSync(temp)).toEqual([basename(repo)]);
  expect(readdirSync(home).sort()).toEqual(['.env', 'sluice.toml']);
  await expectNoDaemon(stdout);
}, 240_000);

test('the demo’s dashboard says that the run is simulated, and Ctrl-C leaves nothing behind', async () => {
  const { temp, demo } = startDemo();
  await until('jobs to run', () => demo.stdout().includes('running'));

  const [, url, signInCode] = /Watch them at (\S+)\/\S*#code=(\S+)/.exec(demo.stdout());
  const asJson = { method: 'POST', headers: { 'content-type': 'application/json' } };
  const { token } = await (
    await fetch(`${url}/sign-in`, { ...asJson, body: JSON.stringify({ code: signInCode }) })
  ).json();
  const overview = await fetch(`${url}/v1/overview`, { headers: { authorization: `Bearer ${token}` } });
  expect((await overview.json()).notice).toContain('simulated');
  process.kill(-Number(demo.pid), 'SIGINT');

  const { code, stdout } = await demo.result();
  expect(code).toBe(130);
  expect(readdirSync(temp)).toEqual([]);
  await expectNoDaemon(stdout);
});

test('an interactive demo waits for a sign-in, Enter or Ctrl-C', async () => {
  const keyboard = new PassThrough();
  const prompts = new UserPrompts(keyboard);
  const stop = new AbortController();
  const ends = [];
  const wait = (name) => prompts[name](stop.signal).then(() => ends.push(name));

  const beforeBatch = wait('beforeBatch');
  prompts.onLog({ msg: 'Worker ready' });
  await setImmediate();
  expect(ends).toEqual([]);
  prompts.onLog({ msg: SIGN_IN_LOG_MESSAGE });
  await beforeBatch;

  const afterBatch = wait('afterBatch');
  await setImmediate();
  expect(ends).toEqual(['beforeBatch']);
  keyboard.write('\n');
  await afterBatch;

  stop.abort();
  await wait('afterBatch');
  expect(ends).toEqual(['beforeBatch', 'afterBatch', 'afterBatch']);
});
