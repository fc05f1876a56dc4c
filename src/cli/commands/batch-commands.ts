import { type Command, Option } from 'commander';
import type { Client } from '../../client/client.ts';
import type { JsonOption } from '../format/output.ts';
import { amount, commandsOf, count, FOLLOW, gather, integer } from '../options.ts';
import type { FollowOptions } from './follow.ts';
import type { ReportOptions } from './report.ts';
import type { RevertOptions } from './revert.ts';
import type { RunOptions } from './run/run.ts';
import type { StatusOptions } from './status.ts';

/** Adds the commands that start, watch and steer batches. Each loads its code only when it runs. */
export function addBatchCommands(program: Command, client: () => Client): void {
  const command = commandsOf(program);

  command('run', 'submit a batch and show its progress; exit 0 only if it succeeds')
    .usage('[options] FILE | --each GLOB --prompt TEXT')
    .argument('[file...]', 'YAML, JSON, JSONL, CSV, or a prompt on each line; - for standard input')
    .option('--each <glob>', 'a job for each committed file that matches, from this folder; end it with / for folders')
    .option('--prompt <text>', 'what to do, with {{path}}, {{dir}} and {{stem}} under --each')
    .option('--dry-run', 'show the plan, and submit nothing')
    .option('--all', 'list every job of the plan')
    .option('--canary <count>', 'pause after this many jobs', count)
    .option('-d, --detach', 'submit, and do not wait')
    .addOption(
      new Option('--format <format>', 'how to read the file').choices(['yaml', 'json', 'jsonl', 'csv', 'text']),
    )
    .option('--encoding <name>', 'of a file that is not Unicode, such as windows-1252 or gbk')
    .optionsGroup('The batch:')
    .option('--name <name>', 'a name to know it by')
    .option('--repo <path or URL>', 'the repository; . is the current checkout')
    .option('--base <ref>', 'where the work starts (default: HEAD)')
    .option('--branch <name>', 'where the work lands (default: sluice/<batch id>)')
    .option('--final-verify <command>', 'must pass on the merged branch')
    .option('--budget-usd <dollars>', 'the most that the whole batch may spend', amount)
    .option('--budget-tokens <count>', 'the same, in tokens', count)
    .option('--max-concurrent <count>', 'how many of its jobs may run at once', count)
    .optionsGroup('Each job, unless it says otherwise:')
    .option(
      '--scope <path>',
      'what it may write, from the top of the repository; repeatable (default under --each: {{path}})',
      gather,
    )
    .option('--no-scope', 'let it write anywhere')
    .option('--setup <command>', 'readies its workspace')
    .option('--verify <command>', 'must pass before its work lands')
    .option('--agent <name>', 'an agent profile, such as explore')
    .option('--provider <name>', 'a configured provider')
    .option('--model <name>', 'the provider’s name for a model')
    .option('--effort <level>', 'how much the model reasons: none, minimal, low, medium, high, xhigh or max')
    .option('--max-turns <count>', 'how many replies the model may give', count)
    .option('--priority <number>', 'higher runs first', integer)
    .action(async (files: string[], options: RunOptions) => {
      const { run } = await import('./run/run.ts');
      process.exitCode = await run(client(), files, options);
    });

  command('status [id]', 'show all batches, or one batch or job')
    .option('-f, --follow', FOLLOW)
    .option('--all', 'leave nothing out of long lists')
    .action(async (id: string | undefined, options: StatusOptions) => {
      const { status } = await import('./status.ts');
      process.exitCode = await status(client(), id, options);
    });

  command('logs <id>', 'print the conversation of a job, or of each job in a batch')
    .option('-f, --follow', 'keep printing until it ends')
    .action(async (id: string, options: FollowOptions) => (await import('./logs.ts')).logs(client(), id, options));

  command('diff <job>', 'print a job’s changes as a patch, whether or not they landed').action(
    async (id: string, options: JsonOption) => (await import('./diff.ts')).diff(client(), id, options),
  );

  command('report <batch>', 'show where a batch’s time and money went, or export its results')
    .option('--all', 'list every job')
    .addOption(
      new Option('--format <format>', 'print each job’s result in place of the report')
        .choices(['jsonl', 'csv'])
        .conflicts('json'),
    )
    .action(async (id: string, options: ReportOptions) => (await import('./report.ts')).report(client(), id, options));

  command('skip <job>', 'give up on a dead or queued job, and let its dependents go on').action(
    async (id: string, options: JsonOption) => (await import('./skip.ts')).skip(client(), id, options),
  );

  command('revert <job>', 'take a landed job off its branch, with a new commit')
    .option('--cascade', 'revert the landed jobs that depend on it too')
    .action(async (id: string, options: RevertOptions) => (await import('./revert.ts')).revert(client(), id, options));

  command('cancel <id>', 'cancel a job with its dependents, or all of a batch that has not landed').action(
    async (id: string, options: JsonOption) => (await import('./cancel.ts')).cancel(client(), id, options),
  );

  const setPaused = (paused: boolean) => async (id: string | undefined, options: FollowOptions) => {
    const { pauseOrResume } = await import('./pause.ts');
    process.exitCode = await pauseOrResume(client(), id, paused, options);
  };
  command('pause [batch]', 'hold one batch, or every model call, until resumed').action(setPaused(true));
  command('resume [batch]', 'end a batch’s pause; or end the daemon’s, and try parked providers again at once')
    .option('-f, --follow', FOLLOW)
    .action(setPaused(false));
}
