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
import { checkBilling } from './checks/billing.ts';
import { violationsOf } from './checks/finding.ts';
import { checkFilesMatchConversation, checkLandedOnce } from './checks/work.ts';
import { fileOf, promptFor } from './model.ts';
import { isIsolated, rerunInNamespaces } from './namespaces.ts';
import { createNetwork, HUB } from './network.ts';
import { Provider } from './provider.ts';
import { printFindings } from './report.ts';
import { Repository } from './repository.ts';
import { exitAfter, type Testbed } from './testbed.ts';
import { User } from './user.ts';
import { until } from './wait.ts';
import { configFor } from './workload.ts';

const STEPS = 6;
/** The link is cut while the model answers this turn, so the earlier turns are saved. */
const CUT_AT_TURN = 3;

const gitDaemon = (): string => join(execFileSync('git', ['--exec-path'], { encoding: 'utf8' }).trim(), 'git-daemon');
const secondsSince = (time: number): string => ((Date.now() - time) / 1000).toFixed(1);

/** Starts Redis, a git server and the API on the hub. `startMachine` adds a worker in its own network namespace. */
async function startHub(testbed: Testbed, provider: Provider) {
  const addMachine = createNetwork(testbed);
  const password = randomBytes(12).toString('hex');
  await testbed.startRedis(['--bind', HUB, '--requirepass', password]);
  const serving = [
    `--listen=${HUB}`,
    `--base-path=${testbed.home}`,
    '--export-all',
    '--enable=receive-pack',
    '--verbose',
  ];
  await testbed.start({ name: 'git', argv: [gitDaemon(), ...serving], env: {}, ready: /Ready to rumble/ }).up();

  const daemon = async (name: string) => ({
    redisUrl: `redis://:${password}@${HUB}`,
    config: configFor('anthropic', await provider.urlFor(name, HUB)),
  });
  async function startMachine(name: string) {
    const { wrapper, setLink } = addMachine();
    return { setLink, worker: await testbed.startWorker(name, { ...(await daemon(name)), wrapper }).up() };
  }
  return { client: testbed.clientOf(await testbed.startApi(await daemon('api')).up()), startMachine };
}

async function cutOff(testbed: Testbed, seconds: number): Promise<boolean> {
  console.log(`Two workers in network namespaces, one Redis and a git:// remote. ${describeMachine()}`);
  console.log('The provider is simulated. Sluice, Redis, git and the network are real.\n');
  const repository = new Repository(testbed.folder('repository'));
  const provider = await Provider.start(testbed.providerKey, 1);
  const { client, startMachine } = await startHub(testbed, provider);
  const user = new User(client, provider.scripts);

  function submit(name: string): Promise<Batch> {
    const [task, file] = [`${name}-job`, fileOf(name)];
    const batch = { name, repo: `git://${HUB}/repository`, jobs: [{ prompt: promptFor(task), scope: [file] }] };
    return user.submit({ batch, scripts: { [task]: { role: 'writer', file, steps: STEPS } } });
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
  const midJob = provider.calls.next(({ turn }) => turn === CUT_AT_TURN, undefined, 120);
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
  const recovery = secondsSince(backAt);
  const nextJob = await ended(next);
  const after = await stateOf(interrupted);

  const turnsOn = (worker: string): number[] =>
    callsFor(interrupted).flatMap((call) => (call.worker === worker ? [call.turn] : []));
  const [early, late] = [turnsOn('first'), turnsOn('second')];
  const [jobs, calls, batches] = [[job, nextJob], provider.ledger(), await listAll<Batch>(client, '/v1/batches')];
  const commits = Object.fromEntries(jobs.map(({ branch }) => [branch, repository.commitsOn(branch ?? '')]));
  return printFindings({
    'The second worker finishes': {
      summary: `the job ${job.state} ${takeover} s after the cut, with ${job.failed_attempts} failed attempts`,
      violations: violationsOf((job.state !== 'succeeded' || job.failed_attempts > 0) && JSON.stringify(job.errors)),
    },
    'No saved turn is paid twice': {
      summary: `turns ${early.join(' ')} on the first machine, and ${late.join(' ')} on the second`,
      violations: violationsOf(late[0] !== CUT_AT_TURN && `the second began at turn ${late[0]}`),
    },
    'Files match the conversation': checkFilesMatchConversation({ calls }),
    'Work lands once': checkLandedOnce({ jobs, commits }),
    'The bill is right': checkBilling({ jobs, batches, calls }),
    'The first worker changes nothing': {
      summary: `the job, its calls and its branch, before and after a link that was down for ${outage} s came back`,
      violations: violationsOf(
        !isDeepStrictEqual(before, after) && `${JSON.stringify(before)} became ${JSON.stringify(after)}`,
      ),
    },
    'The first worker recovers': {
      summary: `it took a new job ${recovery} s after that, which ${nextJob.state}`,
      violations: violationsOf(
        nextJob.state !== 'succeeded' && JSON.stringify(nextJob.errors),
        ...first.worker.crashes,
      ),
    },
  });
}

const program: Command = new Command('npm run chaos:machines --');
await program
  .description(
    'Disconnects one of two machines in the middle of a job, and checks that the job and both workers recover.',
  )
  .option('--seconds <time>', 'the minimum time that the link stays down', positive, 30)
  .action(async ({ seconds }: { seconds: number }) => {
    if (!isIsolated()) program.error(`This cannot run here. ${await rerunInNamespaces()}`);
    if (!existsSync(gitDaemon())) program.error('This cannot run here. It needs `git daemon`.');
    await exitAfter((testbed) => cutOff(testbed, seconds));
  })
  .parseAsync();
