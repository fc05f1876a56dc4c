import { execFileSync } from 'node:child_process';
import { readdirSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, join } from 'node:path';
import { PassThrough } from 'node:stream';
import { setImmediate } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { SIGN_IN_LOG_MESSAGE } from '../../src/api/sign-in.ts';
import { CORRECTION, SMALL_MODEL } from '../../src/cli/commands/demo/batch.ts';
import { replyTo } from '../../src/cli/commands/demo/model.ts';
import { SCRIPTS, textOf } from '../../src/cli/commands/demo/scripts.ts';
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

test('the demo tells its whole story, agrees with git, and leaves only the repository', async () => {
  const { home, temp, demo } = startDemo();
  const { code, stdout, stderr } = await demo.result();

  expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
  expect(stdout).toMatch(
    /simulated.*canary.*pauses.*updated.*Throttled.*Quota outage.*SIGKILL.*Bill: +\$\d.*\nNext:\n.*sluice audit/s,
  );
  expect(stdout).toContain('3 jobs landed, and 3 failed for 1 cause');
  expect(stdout).toMatch(/3 failed jobs run again, and 24 .*\n +The 3 that landed stay/);
  expect(stdout).toMatch(/caught in disk\/bytes-to-kib.sh.\n.*git shows no change/);
  expect(stdout).toMatch(/caught in disk\/mib-to-gib.sh.\n.*the reviewer says no/);
  expect(stdout).toMatch(/29 of 30 jobs passed.*landed with a flag.*dead, blocked.*unchanged: /s);
  expect(stdout).not.toContain('\x1b');

  const figure = (pattern) => Number(pattern.exec(stdout)[1]);
  for (const saving of ['Caching', 'The codemod', 'Small model'])
    expect(figure(new RegExp(`${saving} saved: +(?:about )?\\$([\\d.]+)`))).toBeGreaterThan(0);
  // Each job of the killed worker had at most one call in flight. The report counts every call that was cut off.
  const killedJobs = figure(/with (\d+) of the jobs/);
  const cutOff = figure(/(\d+) cut off in flight/);
  expect(cutOff + figure(/(\d+) answered but not saved/)).toBeLessThanOrEqual(killedJobs);
  expect(figure(/Turns paid twice: +(\d+)/)).toBeGreaterThanOrEqual(cutOff);

  const repo = /Repository: +(.+)/.exec(stdout)[1];
  const git = (...args) => execFileSync('git', args, { cwd: repo, env: { PATH: process.env.PATH }, encoding: 'utf8' });
  const changedBy = (branch) => git('diff', '--name-only', 'main', branch).trim().split('\n');
  expect(stdout).toMatch(/Branch: +sluice\/demo, 28 commits/);
  expect(git('rev-list', '--count', 'main..sluice/demo')).toBe('28\n');
  expect(git('grep', '-l', 'expr', 'sluice/demo', '--', '*/*.sh')).toBe('sluice/demo:length/inches-to-feet.sh\n');
  expect(git('show', 'sluice/demo:clock/hours-to-days.sh')).toContain('set -- "${1#0}"');
  expect(git('show', 'sluice/demo:disk/mib-to-gib.sh')).toContain('whole=$(($1 / 1024))');
  const parts = [...stdout.matchAll(/^ +(sluice\/demo-\w+) +(\d+) files$/gm)];
  expect(parts.map(([, branch]) => changedBy(branch).length)).toEqual(parts.map(([, , files]) => Number(files)));
  expect(parts.flatMap(([, branch]) => changedBy(branch))).toEqual(changedBy('sluice/demo'));
  expect(readdirSync(temp)).toEqual([basename(repo)]);
  expect(readdirSync(home).sort()).toEqual(['.env', 'sluice.toml']);
  await expectNoDaemon(stdout);
}, 240_000);

test('the demo’s dashboard says that the run is simulated, and Ctrl-C leaves nothing behind', async () => {
  const { temp, demo } = startDemo();
  await until('the batch to start', () => demo.stdout().includes('/30 done'));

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

test('the simulated model does what its messages say, and no more', () => {
  const replyAfterReading = (path, ...messages) => {
    const { header, before } = SCRIPTS.find((script) => script.path === path);
    const texts = [`Replace expr with shell arithmetic in ${path}.`, ...messages];
    const body = { messages: texts.map((content) => ({ role: 'user', content })) };
    const [[tool, { content }]] = replyTo({
      body,
      model: SMALL_MODEL,
      tools: [],
      results: [{ content: textOf([...header, ...before]) }],
    }).tools;
    return content ?? tool;
  };

  expect(replyAfterReading('clock/hours-to-days.sh')).not.toContain('set --');
  expect(replyAfterReading('clock/hours-to-days.sh', CORRECTION)).toContain('set -- "${1#0}"');
  expect(replyAfterReading('clock/hours-to-days.sh', 'With two digits, run `true` first.')).toContain('\ntrue\n');
  expect(replyAfterReading('clock/seconds-to-days.sh', CORRECTION)).not.toContain('set --');
  expect(replyAfterReading('disk/kib-to-mib.sh')).toContain('shellcheck');
  expect(replyAfterReading('disk/kib-to-mib.sh', 'Remove the suppression')).not.toContain('shellcheck');
  expect(replyAfterReading('length/inches-to-feet.sh', 'No')).toBe('give_up');
  expect(replyAfterReading('length/inches-to-feet.sh', 'Yes, go on')).toContain('whole=$(($1 / 12))');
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
