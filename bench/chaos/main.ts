import { randomInt } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Command } from 'commander';
import { APIS } from '../../src/jobs/conversation/conversation.ts';
import { count } from '../arguments.ts';
import { describeMachine } from '../machine.ts';
import { runChecks } from './checks/checks.ts';
import { violationsOf } from './checks/finding.ts';
import { collectEvidence } from './evidence.ts';
import { FAULTS, type Kind } from './faults.ts';
import { startFleet } from './fleet.ts';
import { type InjectedFault, injectFaults, planFaults } from './injector.ts';
import { isIsolated, rerunInNamespaces } from './namespaces.ts';
import { Provider } from './provider.ts';
import { SeededRandom } from './random.ts';
import { printFaults, printFindings } from './report.ts';
import { Repository } from './repository.ts';
import { exitAfter, type Testbed } from './testbed.ts';
import { User } from './user.ts';
import { submissionFor } from './workload.ts';

interface Options {
  seed: number;
  faults: number;
  workers: number;
}

/** After the last fault, the run stops waiting if no job ends for this long. */
const STALL_TIMEOUT_MS = 90_000;
/** How many unfinished jobs to maintain. A short run keeps fewer, because it must wait for all of them at the end. */
const backlogFor = (faults: number): number => Math.min(16, 4 + faults / 4);
const PROGRESS_EVERY = 50;

async function chaos(testbed: Testbed, { seed, faults: wanted, workers }: Options, kinds: Kind[]): Promise<boolean> {
  const dialect = APIS[seed % APIS.length] ?? APIS[0];
  console.log(`Seed ${seed}: ${wanted} faults on ${workers} workers. ${describeMachine()}`);
  console.log(`The provider is simulated, and speaks ${dialect}. Sluice, Redis and git are real.`);
  const startedAt = performance.now();
  const seconds = (): string => ((performance.now() - startedAt) / 1000).toFixed(0);

  const repository = new Repository(testbed.folder('repository'));
  const provider = await Provider.start(testbed.providerKey, seed);
  const plan = planFaults(seed, wanted, kinds);
  const hasSupervised = plan.includes('freeze a worker of serve');
  const fleet = await startFleet(testbed, provider, dialect, { size: workers, hasSupervised });
  const user = new User(fleet.client, provider.scripts);
  const context = { ...fleet, provider, user, repository };

  const faults: InjectedFault[] = [];
  const faultsDone = new AbortController();
  await Promise.all([
    user.keepBusy(
      (number) => submissionFor(number, repository.path, new SeededRandom(seed, 'batch', number)),
      backlogFor(wanted),
      faultsDone.signal,
    ),
    injectFaults(context, seed, plan, (fault) => {
      if (faults.push(fault) % PROGRESS_EVERY === 0) console.error(`${faults.length} faults after ${seconds()} s`);
    }).finally(() => faultsDone.abort()),
  ]);
  await user.drain(STALL_TIMEOUT_MS);
  const evidence = await collectEvidence(testbed, context, faults);
  writeFileSync(join(testbed.home, 'evidence.json'), JSON.stringify(evidence));

  console.log();
  printFaults(faults);
  console.log();
  const injected = {
    summary: `${faults.length} of ${wanted}, in ${seconds()} s`,
    violations: violationsOf(faults.length < wanted && 'the rest found no work in progress'),
  };
  return printFindings({ 'Faults took effect': injected, ...runChecks(evidence) });
}

await new Command('npm run chaos --')
  .description('Runs batches on a temporary fleet while injecting random faults, and then checks every invariant.')
  .option('--seed <number>', 'fixes the work, the faults and their order (default: random)', count)
  .option('--faults <count>', 'how many must take effect', count, 500)
  .option('--workers <count>', 'worker processes', count, 3)
  .action(async ({ seed = randomInt(1, 1e6), ...options }: Omit<Options, 'seed'> & { seed?: number }) => {
    if (!isIsolated()) console.log(`The fault "fill a disk" is left out. ${await rerunInNamespaces()}`);
    const kinds = (Object.keys(FAULTS) as Kind[]).filter((kind) => kind !== 'fill a disk' || isIsolated());
    await exitAfter((testbed) => chaos(testbed, { seed, ...options }, kinds));
  })
  .parseAsync();
