import { randomInt } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Command } from 'commander';
import { APIS } from '../../src/jobs/conversation.ts';
import { count } from '../arguments.ts';
import { describeMachine } from '../machine.ts';
import { judge } from './checks/checks.ts';
import { broken } from './checks/finding.ts';
import { Dice } from './dice.ts';
import { gather } from './evidence.ts';
import { FAULTS, type Kind } from './faults.ts';
import { startFleet } from './fleet.ts';
import { deal, type Struck, wreakHavoc } from './havoc.ts';
import { enclose, isEnclosed } from './namespaces.ts';
import { Provider } from './provider.ts';
import { printFaults, printFindings } from './report.ts';
import { Repository } from './repository.ts';
import { exitAfter, type Site } from './site.ts';
import { User } from './user.ts';
import { orderFor } from './workload.ts';

interface Options {
  seed: number;
  faults: number;
  workers: number;
}

/** Once the faults are over, some job must end at least this often. */
const PATIENCE_MS = 90_000;
/** Jobs to keep in hand. A short run keeps fewer, since all must be finished at its end. */
const backlogFor = (faults: number): number => Math.min(16, 4 + faults / 4);
const PROGRESS_EVERY = 50;

async function chaos(site: Site, { seed, faults: wanted, workers }: Options, kinds: Kind[]): Promise<boolean> {
  const dialect = APIS[seed % APIS.length] ?? APIS[0];
  console.log(`Seed ${seed}: ${wanted} faults on ${workers} workers. ${describeMachine()}`);
  console.log(`The provider is simulated, and speaks ${dialect}. Sluice, Redis and git are real.`);
  const startedAt = performance.now();
  const seconds = (): string => ((performance.now() - startedAt) / 1000).toFixed(0);

  const repository = new Repository(site.folder('repository'));
  const provider = await Provider.start(site.providerKey, seed);
  const fleet = await startFleet(site, provider, dialect, workers);
  const user = new User(fleet.client, provider.parts);
  const arena = { ...fleet, provider, user };

  const faults: Struck[] = [];
  const calm = new AbortController();
  await Promise.all([
    user.keepBusy(
      (number) => orderFor(number, repository.path, new Dice(seed, 'batch', number)),
      backlogFor(wanted),
      calm.signal,
    ),
    wreakHavoc(arena, seed, deal(seed, wanted, kinds), (fault) => {
      if (faults.push(fault) % PROGRESS_EVERY === 0) console.error(`${faults.length} faults after ${seconds()} s`);
    }).finally(() => calm.abort()),
  ]);
  await user.seeThrough(PATIENCE_MS);
  const evidence = await gather(site, arena, repository, faults);
  writeFileSync(join(site.home, 'evidence.json'), JSON.stringify(evidence));

  console.log();
  printFaults(faults);
  console.log();
  const struck = {
    figure: `${faults.length} of ${wanted}, in ${seconds()} s`,
    breaches: broken(faults.length < wanted && 'the rest found no work to strike'),
  };
  return printFindings({ 'Faults took effect': struck, ...judge(evidence) });
}

await new Command('npm run chaos --')
  .description('Runs batches on a fleet of its own while it breaks things at random, and then checks every promise.')
  .option('--seed <number>', 'fixes the work, the faults and their order (default: random)', count)
  .option('--faults <count>', 'how many must take effect', count, 500)
  .option('--workers <count>', 'worker processes', count, 3)
  .action(async ({ seed = randomInt(1, 1e6), ...options }: Omit<Options, 'seed'> & { seed?: number }) => {
    if (!isEnclosed()) console.log(`The fault "fill a disk" is left out. ${await enclose()}`);
    const kinds = (Object.keys(FAULTS) as Kind[]).filter((kind) => kind !== 'fill a disk' || isEnclosed());
    await exitAfter((site) => chaos(site, { seed, ...options }, kinds));
  })
  .parseAsync();
