import type { Command } from 'commander';
import type { Client } from '../../client/client.ts';
import type { JsonOption } from '../format/output.ts';
import { amount, commandsOf, count, FOLLOW, reasons } from '../options.ts';
import type { ListOptions } from './dead-letters.ts';
import type { RetryOptions } from './retry.ts';
import { withRevivalOptions } from './retry-options.ts';

const withFilters = (command: Command): Command =>
  command
    .option('--batch <id>', 'only the jobs of this batch')
    .option('--reason <reasons>', 'only those that died of this; repeatable', reasons);

/** Adds `sluice dlq`, and `sluice retry`, which is short for `sluice dlq retry`. */
export function addDeadLetterCommands(program: Command, client: () => Client): void {
  function addRetry(parent: Command): void {
    const command = commandsOf(parent)('retry [id...]', 'give dead jobs, or all those of a batch, fresh attempts')
      .option('--all', 'every dead job')
      .option('-f, --follow', FOLLOW);
    withRevivalOptions(withFilters(command))
      .option('--budget-usd <dollars>', 'with a new budget for the batch that is named, or else for each job', amount)
      .option('--budget-tokens <count>', 'the same, in tokens', count)
      .action(async (ids: string[], options: RetryOptions) => {
        const { retry } = await import('./retry.ts');
        process.exitCode = await retry(client(), ids, options);
      });
  }

  addRetry(program);

  const dlq = program.command('dlq').description('list, retry and drop the jobs in the dead-letter queue');
  const command = commandsOf(dlq);

  withFilters(command('list', 'group them by reason, with the likely mend (the default)', { isDefault: true }))
    .alias('ls')
    .option('--all', 'list every job')
    .option('--limit <count>', 'list this many for each reason', count)
    .action(async (options: ListOptions) => (await import('./dead-letters.ts')).list(client(), options));

  addRetry(dlq);

  command('drop <job...>', 'cancel dead jobs, and the jobs that depend on them').action(
    async (ids: string[], options: JsonOption) => (await import('./dead-letters.ts')).drop(client(), ids, options),
  );
}
