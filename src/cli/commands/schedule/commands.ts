import { type Command, InvalidArgumentError, Option } from 'commander';
import type { Client } from '../../../client/client.ts';
import type { JsonOption } from '../../format/output.ts';
import { commandsOf, count, words } from '../../options.ts';
import { withRevivalOptions } from '../retry-options.ts';
import type { AddOptions } from './spec.ts';
import { daysIn, minutesIn, type TimeOfDay, timeOfDay } from './times.ts';

function onlyTime(text: string, earlier: TimeOfDay | undefined): TimeOfDay {
  if (earlier)
    throw new InvalidArgumentError('Give --at once. For several times a day, use --cron, as in "0 3,15 * * *".');
  return timeOfDay(text);
}

/** Adds `sluice schedule`. */
export function addScheduleCommands(program: Command, client: () => Client): void {
  const command = commandsOf(
    program.command('schedule').description('retry dead jobs, or submit a batch, at set times'),
  );
  const load = () => import('./schedule.ts');

  command('list', 'show each schedule’s next run and its last (the default)', { isDefault: true })
    .alias('ls')
    .action(async (options: JsonOption) => (await load()).list(client(), options));

  const add = command('add <name>', 'make a schedule, or replace the one of that name')
    .optionsGroup('When:')
    .option('--at <time>', 'a time of day, such as 03:00 or 3am', onlyTime)
    .option('--days <days>', 'with --at: mon-fri, sat,sun, weekdays or weekends (default: every day)', daysIn)
    .addOption(new Option('--cron <expression>', 'in place of --at, such as "0 3 * * *"').conflicts(['at', 'days']))
    .option('--timezone <zone>', 'such as Asia/Shanghai (default: the daemon’s `timezone`)')
    .option('--window <length>', 'how long its jobs may run each time, such as 4h or 90m', minutesIn)
    .optionsGroup('What:')
    .option('--retry <which>', 'all, reasons, a batch’s id or jobs’ ids; repeatable', words)
    .addOption(new Option('--submit <file>', 'a batch file, which is read now').conflicts('retry'))
    .addOption(new Option('--repo <path or URL>', 'with --submit: the repository').conflicts('retry'))
    .option('--max-concurrent <count>', 'how many of its jobs may run at once', count);
  withRevivalOptions(add)
    .addHelpText(
      'after',
      '\nExample:\n  sluice schedule add night --at 03:00 --timezone Asia/Shanghai --window 4h --retry all',
    )
    .action(async (name: string, options: AddOptions) => (await load()).add(client(), name, options));

  command('show <name>', 'show a schedule, its next run and what its last one did').action(
    async (name: string, options: JsonOption) => (await load()).show(client(), name, options),
  );

  command('remove <name>', 'delete a schedule; jobs that wait for its next window go on')
    .aliases(['rm', 'delete'])
    .action(async (name: string, options: JsonOption) => (await load()).remove(client(), name, options));
}
