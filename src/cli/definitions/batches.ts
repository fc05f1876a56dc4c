import { type Command, Option } from 'commander';
import type { Client } from '../../client/client.ts';
import type { DiffOptions } from '../commands/diff.ts';
import type { FailuresOptions } from '../commands/failures.ts';
import type { PublishOptions } from '../commands/publish.ts';
import type { ReportOptions } from '../commands/report.ts';
import type { RevertOptions } from '../commands/revert.ts';
import type { RunOptions } from '../commands/run/run.ts';
import type { StatusOptions } from '../commands/status.ts';
import type { SyncOptions } from '../commands/sync.ts';
import type { FollowOptions } from '../follow.ts';
import type { JsonOption } from '../format/output.ts';
import { collect, commandFactory, FOLLOW_HELP, parseAmount, parseCount, parseInteger } from '../options/common.ts';

/** Defines the commands that submit, inspect and control batches and jobs. */
export function addBatchCommands(program: Command, client: () => Client): void {
  const command = commandFactory(program);

  command('run', 'submit a batch and show its progress; exit 0 only if it succeeds')
    .usage('[options] FILE | --each GLOB --prompt TEXT')
    .argument('[file...]', 'YAML, JSON, JSONL, CSV, or a prompt on each line; - for standard input')
    .option(
      '--each <glob>',
      'create a job per committed file that matches, relative to this folder; a trailing / matches folders',
    )
    .option('--prompt <text>', 'the prompt; with --each it may use {{path}}, {{dir}} and {{stem}}')
    .option('--update <batch>', 'apply the file to an existing batch: jobs are matched by key, and landed work stays')
    .option('--dry-run', 'show the plan, or what an update would change, without submitting')
    .option('--all', 'list every job of the plan')
    .option('--canary <count>', 'pause after this many jobs', parseCount)
    .option('--no-canary', 'ignore the file’s `canary`')
    .option('-d, --detach', 'submit without waiting')
    .addOption(new Option('--format <format>', 'the file’s format').choices(['yaml', 'json', 'jsonl', 'csv', 'text']))
    .option('--encoding <name>', 'the encoding of a file that is not Unicode, such as windows-1252 or gbk')
    .optionsGroup('Batch options:')
    .option('--name <name>', 'the batch’s name')
    .option('--repo <path or URL>', 'the repository; . is the current checkout')
    .option('--base <ref>', 'the commit that jobs start from (default: HEAD)')
    .option('--branch <name>', 'the branch that jobs land on (default: sluice/<batch id>)')
    .option('--final-verify <command>', 'a command that must pass on the merged branch')
    .option('--budget-usd <dollars>', 'the whole batch’s budget in US dollars', parseAmount)
    .option('--budget-tokens <count>', 'the whole batch’s budget in tokens', parseCount)
    .option('--max-concurrent <count>', 'how many of the batch’s jobs may run at once', parseCount)
    .optionsGroup('Job defaults (a job’s own fields take precedence):')
    .option(
      '--scope <path>',
      'a path that a job may write, relative to the repository root; repeatable (default with --each: {{path}})',
      collect,
    )
    .option('--no-scope', 'let jobs write anywhere')
    .option('--setup <command>', 'a command that prepares the workspace')
    .option('--verify <command>', 'a command that must pass before a job lands')
    .option('--agent <name>', 'an agent profile, such as explore')
    .option('--provider <name>', 'a configured provider')
    .option('--model <name>', 'the provider’s name for a model')
    .option('--effort <level>', 'the reasoning effort: none, minimal, low, medium, high, xhigh or max')
    .option('--max-turns <count>', 'the maximum number of model replies', parseCount)
    .option('--priority <number>', 'jobs with a higher priority run first', parseInteger)
    .action(async (files: string[], options: RunOptions) => {
      const { run } = await import('../commands/run/run.ts');
      process.exitCode = await run(client(), files, options);
    });

  command('status [id]', 'show all batches, or one batch or job')
    .option('-f, --follow', FOLLOW_HELP)
    .addOption(
      new Option('--flag <kind>', 'list the jobs with a flag: any, or a kind such as tests_weakened').conflicts(
        'follow',
      ),
    )
    .addOption(
      new Option('--search <text>', 'list the jobs with this text in their key, paths, prompt or error').conflicts(
        'follow',
      ),
    )
    .option('--all', 'do not truncate long lists')
    .action(async (id: string | undefined, options: StatusOptions) => {
      const { status } = await import('../commands/status.ts');
      process.exitCode = await status(client(), id, options);
    });

  command('failures [batch]', 'group a batch’s dead jobs by cause (default: the newest batch that has any)')
    .option('--all', 'list every cause and every job')
    .action(async (id: string | undefined, options: FailuresOptions) =>
      (await import('../commands/failures.ts')).failures(client(), id, options),
    );

  command('logs <id>', 'print the conversation of a job, or of each job in a batch')
    .option('-f, --follow', 'keep printing until the job or batch ends')
    .action(async (id: string, options: FollowOptions) =>
      (await import('../commands/logs.ts')).logs(client(), id, options),
    );

  command('diff <id>', 'print a batch’s whole change, or a job’s changes whether or not they landed, as a patch')
    .option('--stat', 'list a batch’s changed files instead')
    .action(async (id: string, options: DiffOptions) =>
      (await import('../commands/diff.ts')).diff(client(), id, options),
    );

  command('publish <batch>', 'divide a batch’s branch into parts for review, push them, and open pull requests')
    .addOption(
      new Option('--split-by <what>', 'make one part, or one per top-level folder or per set of code owners').choices([
        'none',
        'directory',
        'owner',
      ]),
    )
    .option(
      '--max-files <count>',
      'start another part above this many files (default: what the forge shows)',
      parseCount,
    )
    .option('--squash', 'give each part one commit')
    .option('--remote <name or URL>', 'where to push (default: the batch’s repository)')
    .option('--forge <name>', 'open pull requests on this [forges.NAME] of sluice.toml')
    .option('--project <path>', 'the project on the forge, such as acme/shop (default: from the remote’s URL)')
    .option('--base <branch>', 'the branch that the pull requests target (default: the batch’s base)')
    .option('--draft', 'open new pull requests as drafts')
    .option('--dry-run', 'show the parts, without pushing or opening anything')
    .option('-d, --detach', 'start without waiting')
    .action(async (id: string, options: PublishOptions) => {
      const { publish } = await import('../commands/publish.ts');
      process.exitCode = await publish(client(), id, options);
    });

  command('report <batch>', 'show where a batch’s time and money went, or export its results')
    .option('--all', 'list every job')
    .addOption(
      new Option('--format <format>', 'print each job’s result instead of the report')
        .choices(['jsonl', 'csv'])
        .conflicts('json'),
    )
    .action(async (id: string, options: ReportOptions) =>
      (await import('../commands/report.ts')).report(client(), id, options),
    );

  command('skip <job>', 'give up on a dead or queued job, and let its dependents run').action(
    async (id: string, options: JsonOption) => (await import('../commands/skip.ts')).skip(client(), id, options),
  );

  command('send-back <job> <message>', 'send a succeeded or dead job back to its agent, to correct its work').action(
    async (id: string, message: string, options: JsonOption) =>
      (await import('../commands/send-back.ts')).sendBack(client(), id, message, options),
  );

  command('revert <job>', 'undo a landed job with a new commit on its branch')
    .option('--cascade', 'also revert the landed jobs that depend on it')
    .action(async (id: string, options: RevertOptions) =>
      (await import('../commands/revert.ts')).revert(client(), id, options),
    );

  command('sync <batch>', 'merge the base’s new commits into a batch’s branch, and verify it again')
    .option('--dry-run', 'only show how far behind the branch is')
    .option('-d, --detach', 'start the sync without waiting')
    .action(async (id: string, options: SyncOptions) => {
      const { sync } = await import('../commands/sync.ts');
      process.exitCode = await sync(client(), id, options);
    });

  command('cancel <id>', 'cancel a job and its dependents, or every job of a batch that has not landed').action(
    async (id: string, options: JsonOption) => (await import('../commands/cancel.ts')).cancel(client(), id, options),
  );

  const setPaused = (paused: boolean) => async (id: string | undefined, options: FollowOptions) => {
    const { pauseOrResume } = await import('../commands/pause.ts');
    process.exitCode = await pauseOrResume(client(), id, paused, options);
  };
  command('pause [batch]', 'pause one batch, or all model calls').action(setPaused(true));
  command('resume [batch]', 'resume one batch, or resume the daemon and retry parked providers at once')
    .option('-f, --follow', FOLLOW_HELP)
    .action(setPaused(false));
}
