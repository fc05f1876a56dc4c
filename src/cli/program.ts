// The command line. definitions/ declares each command's arguments and help, and commands/ implements it.
// Definitions import most implementations lazily, so that a command loads only its own code.
import { Command } from 'commander';
import { type Client, createClient, RefusedError } from '../client/client.ts';
import { printable } from '../client/format.ts';
import { type Environment, readEnvironment } from '../config/environment.ts';
import { version } from '../config/package.ts';
import { SetupError } from '../config/setup-error.ts';
import { addBatchCommands } from './definitions/batches.ts';
import { addDaemonCommands } from './definitions/daemon.ts';
import { addDeadLetterCommands } from './definitions/dlq.ts';
import { addScheduleCommands } from './definitions/schedule.ts';
import { addToolCommands } from './definitions/tools.ts';
import { printSteps } from './format/next-steps.ts';

const environment = (): Environment => readEnvironment(process.env, process.cwd());
const client = (): Client => createClient(environment());

const program = new Command('sluice')
  .description("Runs large batches of AI subagents under a provider's limits, and never throws paid work away")
  .version(version())
  .showHelpAfterError('Run with --help for usage.');

addDaemonCommands(program, environment);
addBatchCommands(program, client);
addDeadLetterCommands(program, client);
addScheduleCommands(program, client);
addToolCommands(program, client, environment);

program.parseAsync().catch((error: unknown) => {
  console.error(error instanceof SetupError ? `sluice: ${printable(error.message)}` : error);
  if (error instanceof RefusedError) printSteps({ isData: true }, error.steps);
  process.exit(1);
});
