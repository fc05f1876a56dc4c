import type { Command } from 'commander';
import type { Client } from '../../client/client.ts';
import type { ListOptions } from '../commands/dlq.ts';
import type { RetryOptions } from '../commands/retry.ts';
import type { JsonOption } from '../format/output.ts';
import { commandFactory, FOLLOW_HELP, parseAmount, parseCount, parseReasons } from '../options/common.ts';
import { addRetryFlags } from '../options/retry.ts';

const addFilters = (command: Command): Command =>
  command
    .option('--batch <id>', 'only the jobs of this batch')
    .option('--reason <reasons>', 'only the jobs that failed for these reasons; repeatable', parseReasons);

/** Defines `sluice dlq`, and `sluice retry`, which is short for `sluice dlq retry`. */
export function addDeadLetterCommands(program: Command, client: () => Client): void {
  function addRetry(parent: Command): void {
    const command = commandFactory(parent)('retry [id...]', 'retry dead jobs, or all the dead jobs of a batch')
      .option('--all', 'retry every dead job')
      .option('--cause <id>', 'only the jobs of one group that `sluice failures` shows; needs a batch')
      .option('-f, --follow', FOLLOW_HELP);
    addRetryFlags(addFilters(command))
      .option(
        '--budget-usd <dollars>',
        'set a new budget in US dollars for the named batch, or else for each job',
        parseAmount,
      )
      .option(
        '--budget-tokens <count>',
        'set a new budget in tokens for the named batch, or else for each job',
        parseCount,
      )
      .action(async (ids: string[], options: RetryOptions) => {
        const { retry } = await import('../commands/retry.ts');
        process.exitCode = await retry(client(), ids, options);
      });
  }

  addRetry(program);

  const dlq = program.command('dlq').description('list, retry and drop the jobs in the dead-letter queue');
  const command = commandFactory(dlq);

  addFilters(command('list', 'list dead jobs by reason, with a suggested fix (the default)', { isDefault: true }))
    .alias('ls')
    .option('--all', 'list every job')
    .option('--limit <count>', 'list at most this many jobs per reason', parseCount)
    .action(async (options: ListOptions) => (await import('../commands/dlq.ts')).list(client(), options));

  addRetry(dlq);

  command('drop <job...>', 'cancel dead jobs, and the jobs that depend on them').action(
    async (ids: string[], options: JsonOption) => (await import('../commands/dlq.ts')).drop(client(), ids, options),
  );
}
