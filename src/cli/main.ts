#!/usr/bin/env node
import { Command, Option } from 'commander';
import { type Client, createClient, daemonUrl } from '../client/client.ts';
import { printable } from '../client/format.ts';
import { type Environment, readEnvironment, wholeNumber } from '../config/environment.ts';
import { version } from '../config/package.ts';
import { SetupError } from '../config/setup-error.ts';
import { apiToken } from '../config/token.ts';
import { addBatchCommands } from './commands/batch-commands.ts';
import { addDeadLetterCommands } from './commands/dead-letter-commands.ts';
import type { InitOptions } from './commands/init.ts';
import { type LimitsOptions, limits } from './commands/limits.ts';
import { addScheduleCommands } from './commands/schedule/commands.ts';
import { stopRequested } from './signals.ts';

const MAX_WORKERS = 256;
const MAX_TIMEOUT_SECONDS = 3600;

const environment = (): Environment => readEnvironment(process.env, process.cwd());
const client = (): Client => createClient(environment());
const json = (): Option => new Option('--json', 'print the answer as JSON');
/** Waits for the output to drain, but not for a connection that is still being tried. */
const exit = (code: number): void => void process.stdout.write('', () => process.exit(code));

const program = new Command('sluice')
  .description("Runs large batches of AI subagents under a provider's limits, and never throws paid work away")
  .version(version())
  .showHelpAfterError('Run with --help for usage.');

// The heavy commands load their code only when they run, so that the others start at once.
program
  .command('serve')
  .description('run the API, supervised workers, and an embedded Redis unless REDIS_URL is set')
  .option('--workers <count>', 'worker processes, which may be 0', '1')
  .action(async ({ workers }: { workers: string }) => {
    const stopped = stopRequested();
    const { serve } = await import('../daemon/serve.ts');
    await serve(environment(), stopped, wholeNumber('--workers', workers, 0, MAX_WORKERS));
    process.exit();
  });

program
  .command('worker')
  .description('run one worker, on REDIS_URL or else the embedded Redis of its data directory')
  .addOption(new Option('--id <id>').hideHelp())
  .action(async ({ id }: { id?: string }) => {
    const stopped = stopRequested();
    const { worker } = await import('./commands/worker.ts');
    await worker(environment(), stopped, id);
    process.exit();
  });

addBatchCommands(program, client);
addDeadLetterCommands(program, client);
addScheduleCommands(program, client);

program
  .command('mcp')
  .description('serve the API as MCP tools on standard input and output, for a lead agent')
  .action(async () => {
    const { serveMcp } = await import('../mcp/server.ts');
    await serveMcp(client, process.cwd());
    exit(0);
  });

program
  .command('token')
  .description("print the API's token")
  .action(() => console.log(apiToken(environment())));

program
  .command('dashboard')
  .description('print a link that opens the dashboard and signs one browser in')
  .argument('[id]', 'the batch or job to open')
  .addOption(json())
  .action(async (id: string | undefined, options: { json?: boolean }) => {
    const { dashboard } = await import('./commands/dashboard.ts');
    await dashboard(client(), daemonUrl(environment()), id, options);
  });

program
  .command('limits')
  .description('show the limits and how much of each is left, or change some')
  .argument('[settings...]', 'NAME=NUMBER, such as max_concurrent=20, or NAME=default for the value in the config file')
  .option('--provider <name>', "change this provider's limits, such as requests_per_minute=500")
  .option('--model <name>', "change the limits of one of that provider's models")
  .addOption(json())
  .action((settings: string[], options: LimitsOptions) => limits(client(), settings, options));

program
  .command('init')
  .description('write a sluice.toml to start from')
  .option('--force', 'replace one that exists')
  .addOption(json())
  .action(async (options: InitOptions) => (await import('./commands/init.ts')).init(environment(), options));

program
  .command('doctor')
  .description(
    'check the configuration, Redis, git, the sandbox, this repository, and each provider with one tiny call',
  )
  .option('--repo <path or URL>', 'the repository to check (default: the current checkout)')
  .option('--timeout <seconds>', 'how long to wait for each model call', '20')
  .addOption(json())
  .action(async (options: { timeout: string; repo?: string; json?: boolean }) => {
    const timeoutSeconds = wholeNumber('--timeout', options.timeout, 1, MAX_TIMEOUT_SECONDS);
    const { doctor } = await import('./commands/doctor/doctor.ts');
    exit((await doctor(environment, { json: options.json ?? false, timeoutSeconds, repo: options.repo })) ? 0 : 1);
  });

program
  .command('demo')
  .description('run a batch through throttling, a quota outage and a killed worker, on a simulated provider')
  .action(async () => {
    const stopped = stopRequested();
    // A reader that has gone, such as `head`, is a request to stop.
    process.stdout.on('error', () => process.emit('SIGTERM'));
    const { demo } = await import('./commands/demo/demo.ts');
    exit(await demo(process, stopped));
  });

try {
  await program.parseAsync();
} catch (error) {
  console.error(error instanceof SetupError ? `sluice: ${printable(error.message)}` : error);
  process.exit(1);
}
