import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { providerFor, startInProcess, startSluice } from '../support/daemon.ts';
import { startRedis } from '../support/redis.ts';
import { makeRepo } from '../support/repo.ts';
import { APIS, allEnded, bash, deadWith, latch, retry, simulateTasks, submit, write } from '../support/tasks.ts';
import { until } from '../support/until.ts';
import { barrier, crash, NO_SANDBOX, supervised } from './support.ts';

const UNHARMED = { state: 'succeeded', failed_attempts: 0, errors: [] };

const MAKE_ODD_FILES = String.raw`set -e
  printf '\0\1\377' > blob.bin; echo true > run.sh; chmod +x run.sh; ln -s nowhere link; rm old.txt
  git add -A; git commit -qm 'My own commit'
  mkdir -p 'a b/空' hollow; echo odd > 'a b/空/-"q"*'; echo odd > "$(printf 'new\nline')"; echo edit >> kept.txt`;
const DESCRIBE_FILES = `git log --format='%H %s'; git status --porcelain; readlink link; test -x run.sh && echo runs
  find . -name .git -prune -o -print | sort; find . -name .git -prune -o -type f -exec cksum {} + | sort`;

test('after kill -9, a worker on another machine goes on from the last turn, with the same files and thinking', async () => {
  const thinker = [
    { thinking: 'First this.', ...write('a.txt', 'a') },
    { thinking: 'Then that.', ...bash('cat a.txt') },
  ];
  const provider = await simulateTasks(
    { files: [bash(MAKE_ODD_FILES), bash(DESCRIBE_FILES), bash(DESCRIBE_FILES)], others: thinker },
    { faults: Object.fromEntries(['files', ...APIS].map((task) => [task, { 2: ['hang'] }])) },
  );
  const providers = Object.fromEntries(APIS.map((api) => [api, providerFor(provider, { api })]));
  const sluice = await startSluice(provider, { workers: 0, config: { providers } });
  const repo = makeRepo({ 'old.txt': 'old\n', 'kept.txt': 'kept\n' });
  const first = await sluice.worker();
  const jobs = await submit(sluice, {
    files: { repo: repo.path },
    ...Object.fromEntries(APIS.map((api) => [api, { provider: api }])),
  });
  for (const task of Object.keys(jobs)) await provider.waitForCall(task, 2);

  await first.stop('SIGKILL');
  await sluice.worker();

  for (const job of Object.values(await allEnded(sluice, jobs))) {
    expect(job).toMatchObject({ ...UNHARMED, unconfirmed: { calls: 1 } });
  }
  const [before, , after] = provider.callsOf('files').slice(2);
  expect(before.lastInput).toMatch(/My own commit.*nowhere\nruns.*hollow/s);
  expect(after.lastInput).toBe(before.lastInput);
  expect(repo.changed(jobs.files.branch)).toEqual([
    'a b/空/-"q"*',
    'blob.bin',
    'kept.txt',
    'link',
    'new\nline',
    'old.txt',
    'run.sh',
  ]);
  expect(repo.commitsOn(jobs.files.branch)).toBe(1);
  expect(provider.ledger()).toMatchObject({ paidTwice: 0, rejected: 0 });
});

test('serve restarts its worker, whose jobs go on at once, until one has killed it three times', async () => {
  const [once, always] = [barrier(), barrier()];
  const provider = await simulateTasks({
    victim: [bash(`echo ran >> log; ${once.command}`)],
    killer: [bash(always.command)],
  });
  const sluice = await startSluice(provider, { config: { ...NO_SANDBOX, max_concurrent: 2 } });
  const { client } = sluice.redis;
  const jobs = await submit(sluice, { victim: { verify: 'echo ran | diff - log' }, killer: {} });

  async function killWorker(nth) {
    await always.reached(nth + 1);
    const pid = await supervised(sluice, nth);
    // With a lease and locks that never run out, only the supervisor can free the jobs.
    process.kill(pid, 'SIGSTOP');
    for (const worker of await client.zrange('sluice:workers', 0, -1))
      await client.zadd('sluice:workers', 'inf', worker);
    for (const lock of await client.keys('sluice:bull:*:lock')) await client.persist(lock);
    process.kill(pid, 'SIGKILL');
  }

  await once.reached();
  await killWorker(0);
  await once.reached(2);
  once.open();
  expect(await sluice.ended(jobs.victim)).toMatchObject(UNHARMED);

  await killWorker(1);
  await killWorker(2);
  expect(await sluice.ended(jobs.killer)).toMatchObject(deadWith('crash_loop', { turns: 1, failed_attempts: 0 }));

  always.open();
  await retry(sluice, jobs.killer);
  await sluice.succeeded(jobs.killer);
  expect(provider.ledger()).toMatchObject({ served: 4, paidTwice: 0 });
});

test('SIGTERM saves the reply in flight and requeues jobs, with nothing paid twice and none of the timeout spent', async () => {
  const [reply, command] = [latch(), barrier()];
  const provider = await simulateTasks({
    calling: [reply.holding(write('a.txt', 'a'))],
    working: [bash(command.command)],
  });
  const sluice = await startInProcess(provider, { workers: 0, config: NO_SANDBOX });
  const first = await sluice.worker();
  // Its `setup` is slow on the next machine, and must not be put on the agent's clock there.
  const slowWhenResumed = `test ! -e ${sluice.home}/resumed || sleep 6`;
  const jobs = await submit(sluice, { calling: {}, working: { setup: slowWhenResumed, timeout_seconds: 5.5 } });
  await Promise.all([provider.waitForCall('calling', 0), command.reached()]);

  first.signal('SIGTERM');
  await until('the worker to hear', () => /Worker stopping/.test(first.stdout() + first.stderr()));
  reply.open();

  expect(await first.exited).toBe(0);
  for (const job of Object.values(jobs)) {
    expect(await sluice.get(job)).toMatchObject({ state: 'queued', waiting_on: 'slot', turns: 1 });
  }
  writeFileSync(join(sluice.home, 'resumed'), '');
  command.open();
  await sluice.workerInProcess();
  expect(await allEnded(sluice, jobs)).toMatchObject({
    calling: { ...UNHARMED, result: { files: ['a.txt'] } },
    working: UNHARMED,
  });
  expect(provider.calls.map(({ outcome }) => outcome)).toEqual(['served', 'served', 'served', 'served']);
});

test('a call that outlasts the grace is dropped, and its job requeued', async () => {
  const provider = await simulateTasks({}, { faults: { slow: { 0: ['hang'] } } });
  const sluice = await startInProcess(provider, { workers: 0, config: { shutdown_grace_seconds: 3 } });
  const worker = await sluice.worker();
  const { slow } = await submit(sluice, { slow: {} });
  await provider.waitForCall('slow', 0);

  expect(await worker.stop()).toBe(0);

  expect(await sluice.when(slow, ({ state }) => state === 'queued')).toMatchObject({ failed_attempts: 0, errors: [] });
});

test('a frozen worker that wakes changes nothing, and then works again', async () => {
  const stale = latch();
  const answers = [stale.holding(write('stale.txt', 'stale')), () => write('fresh.txt', 'fresh')];
  const provider = await simulateTasks({ job: [write('a.txt', 'a'), () => answers.shift()()] });
  const sluice = await startInProcess(provider, { workers: 0 });
  const repo = makeRepo();
  const frozen = await sluice.worker();
  const { job } = await submit(sluice, { job: { repo: repo.path } });
  await provider.waitForCall('job', 1);

  frozen.signal('SIGSTOP');
  stale.open();
  const other = await sluice.worker();
  const landed = await sluice.succeeded(job);
  await crash(sluice, other);
  frozen.signal('SIGCONT');
  await until('it to give up', () => /taken over/.test(frozen.stdout() + frozen.stderr()));

  expect(await sluice.get(job)).toEqual(landed);
  expect(repo.changed(job.branch)).toEqual(['a.txt', 'fresh.txt']);
  expect(provider.callsOf('job').map(({ turn }) => turn)).toEqual([0, 1, 1, 2]);
  expect(await sluice.ended(await sluice.job({ prompt: 'TASK:next' }))).toMatchObject(UNHARMED);
});

test('a reply that arrives while Redis is down is saved when it is back', async () => {
  const reply = latch();
  const provider = await simulateTasks({ others: [write('a.txt', 'a'), reply.holding(write('b.txt', 'b'))] });
  // With `everysec`, a busy disk can hold back writes that were already acknowledged.
  const redis = await startRedis(['--appendfsync', 'always']);
  const sluice = await startSluice(provider, { redis, config: { max_concurrent: 1 } });
  const jobs = await submit(sluice, { running: {} });
  await provider.waitForCall('running', 1);
  Object.assign(jobs, await submit(sluice, { queued: {} }));

  await redis.process.stop('SIGKILL');
  reply.open();
  await until('the reply to be sent', () => provider.inFlight() === 0);
  await redis.start();
  await until('the API to be back', async () => (await sluice.request('GET', '/readyz')).status === 200);

  const whole = { ...UNHARMED, turns: 3, result: { files: ['a.txt', 'b.txt'] } };
  expect(await allEnded(sluice, jobs)).toMatchObject({ running: whole, queued: whole });
  expect(provider.ledger()).toMatchObject({ served: 6, paidTwice: 0 });
});
