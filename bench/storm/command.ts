import { Argument, Command, Option } from 'commander';
import { count, positive } from '../arguments.ts';
import { describeResults, describeRun, type Result } from './columns.ts';
import { AT_ONCE } from './contender.ts';
import { LIMIT_SOURCES, LIMITER_ROWS, type LimitSource, MAIN_ROWS, type Row, VARIANTS } from './rows.ts';
import { calibrate, runStorm, type Storm } from './storm.ts';

interface Options {
  runs: number;
  jobs: number;
  seconds: number;
  limits: LimitSource;
  jobsPerSecond?: number;
}

const ROWS = [...MAIN_ROWS, ...LIMITER_ROWS, ...VARIANTS];

async function measure(row: Row, storm: Storm, times: number): Promise<Result> {
  const label = row.limitSource ? row.name : `${row.name} (${storm.limitSource})`;
  const limits = await calibrate(row, storm);
  const limit = limits.maxInFlight
    ? `${limits.maxInFlight} calls at once`
    : `${limits[row.limited]?.toLocaleString('en')} ${row.limited} a minute`;
  console.error(`${label}: ${row.description}. The limit is ${limit}.`);
  const runs = [];
  while (runs.length < times) {
    const run = await runStorm(row, storm, limits);
    runs.push(run);
    console.error(`  ${describeRun(run, storm.jobs)}`);
  }
  return { label, runs };
}

async function bench(names: string[], options: Options, signal: AbortSignal): Promise<void> {
  const { runs, jobs, seconds, limits, jobsPerSecond } = options;
  const rows =
    names.length === 0 ? MAIN_ROWS : ROWS.filter(({ name }) => names.includes(name) || names.includes('all'));
  const results: Result[] = [];
  for (const row of rows)
    results.push(await measure(row, { jobs, seconds, limitSource: limits, jobsPerSecond, signal }, runs));

  console.log(`\n${jobs} six-call agents, ${AT_ONCE} at once, under a limit whose floor is ${seconds} s.`);
  if (runs > 1) console.log(`The median of ${runs} runs, with the worst in brackets.`);
  console.log(`\n${describeResults(results, jobs)}\n`);
  console.log("Attempts are the queue's own count. All else is from the simulator's ledger.");
  if (rows.some(({ promptCache }) => promptCache))
    console.log('Caching lowers the floor, so compare that row by its seconds.');
}

export const storm = (signal: AbortSignal): Command =>
  new Command('storm')
    .description('A storm of agents against a rate limit. With no rows named, it runs the first six.')
    .addArgument(new Argument('[rows...]').choices([...ROWS.map(({ name }) => name), 'all']))
    .option('--runs <count>', 'runs of each row', count, 1)
    .option('--jobs <count>', 'agents in the storm', count, 449)
    .option('--seconds <floor>', 'the minimum duration that the rate limit allows', positive, 40)
    .addOption(
      new Option('--limits <how>', 'how Sluice knows the limit, from `cached` on')
        .choices(LIMIT_SOURCES)
        .default('learnt'),
    )
    .option('--jobs-per-second <rate>', 'for `bullmq-tuned` (default: jobs / seconds, rounded down)', positive)
    .addHelpText(
      'after',
      ['\nRows:', ...ROWS.map(({ name, description }) => `  ${name.padEnd(16)}${description}`)].join('\n'),
    )
    .action((names: string[], options: Options) => bench(names, options, signal));
