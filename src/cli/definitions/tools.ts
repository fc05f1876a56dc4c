import type { Command } from 'commander';
import { type Client, daemonUrl } from '../../client/client.ts';
import { step } from '../../client/next-steps/steps.ts';
import { type Environment, wholeNumber } from '../../config/environment.ts';
import { apiToken } from '../../config/token.ts';
import type { AuditOptions } from '../commands/audit/audit.ts';
import type { DashboardOptions } from '../commands/dashboard.ts';
import type { ExecOptions } from '../commands/exec.ts';
import type { InitOptions } from '../commands/init.ts';
import { type LimitsOptions, limits } from '../commands/limits.ts';
import { printSteps } from '../format/next-steps.ts';
import { jsonOption, parseAmount } from '../options/common.ts';
import { parseSince } from '../options/times.ts';
import { stopRequested } from '../signals.ts';

const MAX_TIMEOUT_SECONDS = 3600;

/** Exits once stdout has drained, without waiting for connections that are still open or retrying. */
const exit = (code: number): void => void process.stdout.write('', () => process.exit(code));

/** Defines the commands that set up, check and give access to Sluice. */
export function addToolCommands(program: Command, client: () => Client, environment: () => Environment): void {
  program
    .command('mcp')
    .description('serve the API as MCP tools on standard input and output, for a lead agent')
    .action(async () => {
      const { serveMcp } = await import('../../mcp/server.ts');
      await serveMcp(client, process.cwd());
      exit(0);
    });

  program
    .command('token')
    .description('print the API token')
    .action(() => {
      console.log(apiToken(environment()));
      // In `$(sluice token)`, a step would be printed in the middle of another command's output.
      if (process.stdout.isTTY) printSteps({ isData: true }, [step.signIn()]);
    });

  program
    .command('dashboard')
    .description('print a one-time sign-in link to the dashboard')
    .argument('[id]', 'the batch or job to open')
    .option('--review', 'open the page on which the batch’s results are reviewed')
    .addOption(jsonOption())
    .action(async (id: string | undefined, options: DashboardOptions) => {
      const { dashboard } = await import('../commands/dashboard.ts');
      await dashboard(client(), daemonUrl(environment()), id, options);
    });

  program
    .command('limits')
    .description('show the limits and their current use, or change them')
    .argument(
      '[settings...]',
      'NAME=NUMBER, such as max_concurrent=20, or NAME=default for the value in the config file',
    )
    .option('--provider <name>', "change this provider's limits, such as requests_per_minute=500")
    .option('--model <name>', "change the limits of one of that provider's models")
    .addOption(jsonOption())
    .action((settings: string[], options: LimitsOptions) => limits(client(), settings, options));

  program
    .command('exec')
    .description('run a program whose model calls go through the gate, ahead of every job’s')
    .usage('[options] -- <program> [arguments...]')
    .argument('<program...>', 'the program and its arguments')
    .option('--name <name>', 'its name in limits, reports and metrics (default: the program’s)')
    .option('--provider <name>', 'the provider that it calls (default: the default provider)')
    .option('--budget-usd <dollars>', 'its budget in US dollars', parseAmount)
    .action(async (command: string[], options: ExecOptions) => {
      const { exec } = await import('../commands/exec.ts');
      exit(await exec(client(), daemonUrl(environment()), command, options));
    });

  program
    .command('init')
    .description('write a starter sluice.toml')
    .option('--force', 'overwrite an existing file')
    .addOption(jsonOption())
    .action(async (options: InitOptions) => (await import('../commands/init.ts')).init(environment(), options));

  program
    .command('doctor')
    .description(
      'check the configuration, Redis, git, the sandbox, this repository, and each provider with one small model call',
    )
    .option('--repo <path or URL>', 'the repository to check (default: the current checkout)')
    .option('--timeout <seconds>', 'how long to wait for each model call', '20')
    .option('--notify', 'send a test message to each receiver of notifications', false)
    .addOption(jsonOption())
    .action(async (options: { timeout: string; repo?: string; json?: boolean; notify: boolean }) => {
      const timeoutSeconds = wholeNumber('--timeout', options.timeout, 1, MAX_TIMEOUT_SECONDS);
      const { doctor } = await import('../commands/doctor/doctor.ts');
      exit((await doctor(environment, { ...options, json: options.json ?? false, timeoutSeconds })) ? 0 : 1);
    });

  program
    .command('audit')
    .description('find the work that Claude Code’s subagents lost, from its transcripts; needs no daemon or key')
    .argument('[dir]', 'Claude Code’s configuration folder (default: $CLAUDE_CONFIG_DIR, or ~/.claude)')
    .option('--since <date or time span>', 'count only from then on, such as 2026-06-01 or 7d', parseSince)
    .option('--project <text>', 'count only the projects whose path holds this text')
    .option('--html <file>', 'write a page with the timeline')
    .option('--batch <file>', 'write a batch file for the tasks that never finished')
    .addOption(jsonOption())
    .action(async (dir: string | undefined, options: AuditOptions) => {
      const { audit } = await import('../commands/audit/audit.ts');
      await audit(dir, options);
    });

  program
    .command('demo')
    .description('follow a sample migration from its canary to publishing, on a simulated provider')
    .action(async () => {
      const stopped = stopRequested();
      // Stop when stdout is closed, as it is in `sluice demo | head`.
      process.stdout.on('error', () => process.emit('SIGTERM'));
      const { demo } = await import('../commands/demo/demo.ts');
      exit(await demo(process, stopped));
    });
}
