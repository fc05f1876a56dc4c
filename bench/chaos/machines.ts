import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { Command } from 'commander';
import { listAll } from '../../src/client/client.ts';
import type { Batch, Job } from '../../src/jobs/job.ts';
import { positive } from '../arguments.ts';
import { describeMachine } from '../machine.ts';
import { broken } from './checks/finding.ts';
import { billAgrees } from './checks/payments.ts';
import { landedOnce, resumedTogether } from './checks/work.ts';
import { fileOf, promptFor } from './model.ts';
import { enclose, isEnclosed } from './namespaces.ts';
import { createNetwork, HUB } from './network.ts';
import { Provider } from './provider.ts';
import { printFindings } from './report.ts';
import { Repository } from './repository.ts';
import { exitAfter, type Site } from './site.ts';
import { User } from './user.ts';
import { until } from './wait.ts';
import { configFor } from './workload.ts';

const STEPS = 6;
/** The link goes while the model is answering this turn, so the turns before it are saved. */
const CUT_AT_TURN = 3;

const gitDaemon = (): string => join(execFileSync('git', ['--exec-path'], { encoding: 'utf8' }).trim(), 'git-daemon');
const secondsSince = (time: number): string => ((Date.now() - time) / 1000).toFixed(1);

/** Redis, a git server and the API on the hub, and a way to start a worker on a machine of its own. */
async function startHub(site: Site, provider: Provider) {
  const addMachine = createNetwork(site);
  const password = randomBytes(12).toString('hex');
  await site.startRedis(['--bind', HUB, '--requirepass', password]);
  const serving = [`--listen=${HUB}`, `--base-path=${site.home}`, '--export-all', '--enable=receive-pack', '--verbose'];
  await site.start({ name: 'git', argv: [gitDaemon(), ...serving], env: {}, ready: /Ready to rumble/ }).up();

  const daemon = async (name: string) => ({
    redisUrl: `redis://:${password}@${HUB}`,
    config: configFor('anthropic', await provider.urlFor(name, HUB)),
  });
  async function startMachine(name: string) {
    const { wrapper, setLink } = addMachine();
    return { setLink, worker: await site.startWorker(name, { ...(await daemon(name)), wrapper }).up() };
  }
  return { client: site.clientOf(await site.startApi(await daemon('api')).up()), startMachine };
}

async function cutOff(site: Site, seconds: number): Promise<boolean> {
  console.log(`Two workers in network namespaces, one Redis and a git:// remote. ${describeMachine()}`);
  console.log('The provider is simulated. Sluice, Redis, git and the network are real.\n');
  const repository = new Repository(site.folder('repository'));
  const provider = await Provider.start(site.providerKey, 1);
  const { client, startMachine } = await startHub(site, provider);
  const user = new User(client, provider.parts);

  function submit(name: string): Promise<Batch> {
    const [task, file] = [`${name}-job`, fileOf(name)];
    const batch = { name, repo: `git://${HUB}/repository`, jobs: [{ prompt: promptFor(task), scope: [file] }] };
    return user.submit({ batch, parts: { [task]: { role: 'writer', file, steps: STEPS } } });
  }
  const ended = ({ id }: Batch): Promise<Job> =>
    until('a job to end', async () =>
      (await listAll<Job>(client, '/v1/jobs', { batch_id: id })).find((job) => job.ended_at),
    );
  const callsFor = ({ name }: Batch) => provider.ledger().filter(({ task }) => task === `${name}-job`);
  const stateOf = async (batch: Batch) => [
    await ended(batch),
    callsFor(batch),
    repository.commitsOn(batch.branch ?? ''),
  ];

  const first = await startMachine('first');
  const midJob = provider.calls.set(({ turn }) => turn === CUT_AT_TURN, undefined, 120);
  const interrupted = await submit('b1');
  if (!(await midJob)) throw new Error(`The job did not reach turn ${CUT_AT_TURN}.`);
  first.setLink('down');
  const cutAt = Date.now();

  const second = await startMachine('second');
  const job = await ended(interrupted);
  const takeover = secondsSince(cutAt);
  await sleep(Math.max(0, cutAt + seconds * 1000 - Date.now()));
  const before = await stateOf(interrupted);

  await second.worker.close();
  first.setLink('up');
  const [outage, backAt] = [secondsSince(cutAt), Date.now()];
  const next = await submit('b2');
  await until('the first worker to take new work', () => callsFor(next).length > 0);
  const comeback = secondsSince(backAt);
  const nextJob = await ended(next);
  const after = await stateOf(interrupted);

  const turnsOn = (worker: string): number[] =>
    callsFor(interrupted).flatMap((call) => (call.worker === worker ? [call.turn] : []));
  const [early, late] = [turnsOn('first'), turnsOn('second')];
  const [jobs, calls, batches] = [[job, nextJob], provider.ledger(), await listAll<Batch>(client, '/v1/batches')];
  const commits = Object.fromEntries(jobs.map(({ branch }) => [branch, repository.commitsOn(branch ?? '')]));
  return printFindings({
    'The other finishes': {
      figure: `the job ${job.state} ${takeover} s after the cut, with ${job.failed_attempts} failed attempts`,
      breaches: broken((job.state !== 'succeeded' || job.failed_attempts > 0) && JSON.stringify(job.errors)),
    },
    'No saved turn is paid twice': {
      figure: `turns ${early.join(' ')} on the first machine, and ${late.join(' ')} on the second`,
      breaches: broken(late[0] !== CUT_AT_TURN && `the second began at turn ${late[0]}`),
    },
    'Files match the conversation': resumedTogether({ calls }),
    'Work lands once': landedOnce({ jobs, commits }),
    'The bill is right': billAgrees({ jobs, batches, calls }),
    'The first changes nothing': {
      figure: `the job, its calls and its branch, before and after a link that was down for ${outage} s came back`,
      breaches: broken(
        !isDeepStrictEqual(before, after) && `${JSON.stringify(before)} became ${JSON.stringify(after)}`,
      ),
    },
    'The first works again': {
      figure: `it took a new job ${comeback} s after that, which ${nextJob.state}`,
      breaches: broken(nextJob.state !== 'succeeded' && JSON.stringify(nextJob.errors), ...first.worker.crashes),
    },
  });
}

const program: Command = new Command('npm run chaos:machines --');
await program
  .description('Cuts one of two machines off in the middle of a job, and checks what becomes of the job and of both.')
  .option('--seconds <time>', 'the least time for which the link is down', positive, 30)
  .action(async ({ seconds }: { seconds: number }) => {
    if (!isEnclosed()) program.error(`This cannot run here. ${await enclose()}`);
    if (!existsSync(gitDaemon())) program.error('This cannot run here. It needs `git daemon`.');
    await exitAfter((site) => cutOff(site, seconds));
  })
  .parseAsync();
