import { homedir } from 'node:os';
import { resolve } from 'node:path';
import { type AuditFilter, type AuditReport, runAudit } from '../../../audit/audit.ts';
import { configFolders } from '../../../audit/find-transcripts.ts';
import { counted } from '../../../client/format.ts';
import { type Step, step } from '../../../client/next-steps/steps.ts';
import { SetupError } from '../../../config/setup-error.ts';
import { printSteps } from '../../format/next-steps.ts';
import { type JsonOption, print, printNote, printResult } from '../../format/output.ts';
import { writeBatchFile } from './batch-file.ts';
import { auditPage } from './page.ts';
import { advice } from './summary.ts';
import { describeAudit } from './terminal.ts';
import { writeOutput } from './write-output.ts';

export interface AuditOptions extends JsonOption, AuditFilter {
  html?: string;
  batch?: string;
}

/** `sluice audit [DIR]`. It needs no daemon, key or configuration, and writes only the files that it is asked for. */
export async function audit(dir: string | undefined, options: AuditOptions): Promise<void> {
  const { html, batch, json, project } = options;
  if (batch && !/\.ya?ml$/i.test(batch)) throw new SetupError('--batch writes YAML. Give a name that ends in .yaml.');
  const result = await runAudit(configFolders(dir, process.env, homedir()), options, Date.now());
  const { report } = result;
  if (project && report.projects.length === 0)
    throw new SetupError(`No project with "${project}" in its name has any work. Leave out --project to list them.`);
  printResult(options, report, ...describeAudit(report));

  const say = json ? (...lines: string[]): void => lines.forEach(printNote) : print;
  if (!json) say(advice(report));
  if (html) {
    writeOutput(html, auditPage(result), 'w');
    say(`Wrote the page with the timeline to ${resolve(html)}.`);
  }
  const written = batch ? writeBatchFile(resolve(batch), result) : undefined;
  if (written) say(...written.lines);
  printSteps(options, written?.next ? [written.next] : stepsAfter(report, dir, options));
}

function stepsAfter(report: AuditReport, dir: string | undefined, { since, project }: AuditFilter): Step[] {
  const { unfinished_tasks: unfinished } = report.advice;
  if (unfinished === 0) return [step.demo(), step.init()];
  const flags = { since: since ? new Date(since).toISOString() : undefined, project, batch: 'unfinished.yaml' };
  return [step.audit(`Write a batch for ${counted(unfinished, 'unfinished task')}`, dir ? [dir] : [], flags)];
}
