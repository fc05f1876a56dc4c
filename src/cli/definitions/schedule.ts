import { type Command, InvalidArgumentError, Option } from 'commander';
import type { Client } from '../../client/client.ts';
import type { AddOptions } from '../commands/schedule/request.ts';
import type { JsonOption } from '../format/output.ts';
import { commandFactory, parseCount, parseList } from '../options/common.ts';
import { addRetryFlags } from '../options/retry.ts';
import { parseDays, parseMinutes, parseTimeOfDay, type TimeOfDay } from '../options/times.ts';

function parseSingleTime(text: string, previous: TimeOfDay | undefined): TimeOfDay {
  if (previous)
    throw new InvalidArgumentError('Give --at once. For several times a day, use --cron, as in "0 3,15 * * *".');
  return parseTimeOfDay(text);
}

/** Defines `sluice schedule`. */
export function addScheduleCommands(program: Command, client: () => Client): void {
  const command = commandFactory(
    program.command('schedule').description('retry dead jobs, or submit a batch, at set times'),
  );
  const load = () => import('../commands/schedule/schedule.ts');

  command('list', 'list the schedules, with their next and last runs (the default)', { isDefault: true })
    .alias('ls')
    .action(async (options: JsonOption) => (await load()).list(client(), options));

  const add = command('add <name>', 'create a schedule, or replace the one with that name')
    .optionsGroup('When:')
    .option('--at <time>', 'a time of day, such as 03:00 or 3am', parseSingleTime)
    .option('--days <days>', 'with --at: mon-fri, sat,sun, weekdays or weekends (default: every day)', parseDays)
    .addOption(
      new Option('--cron <expression>', 'a cron expression to use instead of --at, such as "0 3 * * *"').conflicts([
        'at',
        'days',
      ]),
    )
    .option('--timezone <zone>', 'an IANA time zone, such as Asia/Shanghai (default: the daemon’s `timezone`)')
    .option('--window <length>', 'how long jobs may run each time, such as 4h or 90m', parseMinutes)
    .optionsGroup('What:')
    .option('--retry <which>', 'retry dead jobs: all, failure reasons, a batch id or job ids; repeatable', parseList)
    .addOption(new Option('--submit <file>', 'submit a batch file, which is read once, now').conflicts('retry'))
    .addOption(new Option('--repo <path or URL>', 'with --submit: the repository').conflicts('retry'))
    .option('--max-concurrent <count>', 'how many of the schedule’s jobs may run at once', parseCount);
  addRetryFlags(add)
    .addHelpText(
      'after',
      '\nExample:\n  sluice schedule add night --at 03:00 --timezone Asia/Shanghai --window 4h --retry all',
    )
    .action(async (name: string, options: AddOptions) => (await load()).add(client(), name, options));

  command('show <name>', 'show a schedule, its next run and the result of its last run').action(
    async (name: string, options: JsonOption) => (await load()).show(client(), name, options),
  );

  command('remove <name>', 'delete a schedule; jobs that wait for its next window are released')
    .aliases(['rm', 'delete'])
    .action(async (name: string, options: JsonOption) => (await load()).remove(client(), name, options));
}
