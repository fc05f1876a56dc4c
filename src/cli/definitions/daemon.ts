import { type Command, Option } from 'commander';
import { type Environment, wholeNumber } from '../../config/environment.ts';
import { stopRequested } from '../signals.ts';

const MAX_WORKERS = 256;

/** Defines `sluice serve` and `sluice worker`. */
export function addDaemonCommands(program: Command, environment: () => Environment): void {
  program
    .command('serve')
    .description('run the API, supervised workers, and an embedded Redis unless REDIS_URL is set')
    .option('--workers <count>', 'how many worker processes to run; may be 0', '1')
    .action(async ({ workers }: { workers: string }) => {
      const stopped = stopRequested();
      const { serve } = await import('../commands/serve.ts');
      await serve(environment(), stopped, wholeNumber('--workers', workers, 0, MAX_WORKERS));
      process.exit();
    });

  program
    .command('worker')
    .description('run one worker, on REDIS_URL or else the embedded Redis of its data directory')
    .addOption(new Option('--id <id>').hideHelp())
    .action(async ({ id }: { id?: string }) => {
      const stopped = stopRequested();
      const { worker } = await import('../commands/worker.ts');
      await worker(environment(), stopped, id);
      process.exit();
    });
}
