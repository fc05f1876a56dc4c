import { counted, dollars, shellQuote } from '../../../client/format.ts';
import type { Job } from '../../../jobs/job.ts';
import type { Publication } from '../../../jobs/publication.ts';
import type { Report } from '../../../jobs/report.ts';
import { categoryOf } from '../../../jobs/result-counts.ts';
import { promptTokens } from '../../../jobs/usage.ts';
import type { Simulator } from '../../../simulator/types.ts';
import type { BatchStatus } from './follow.ts';

export interface DemoResult extends BatchStatus {
  report: Report;
  repo: string;
  simulator: Simulator;
}

const LABEL_WIDTH = 20;

const rows = (facts: [label: string, text: string][]): string[] =>
  facts.map(([label, text]) => `  ${`${label}:`.padEnd(LABEL_WIDTH)}${text}`);

/** Every figure is the daemon's, except those from the simulator's ledger. */
export function summarize(result: DemoResult): string[] {
  const { batch, jobs, report, repo } = result;
  const commits = jobs.filter((job) => job.result?.commit).length;
  return [
    '',
    `${batch.counts.succeeded} of ${jobs.length} jobs passed their checks in ${Math.round(report.elapsed_seconds)} s.`,
    ...rows([
      ['Branch', `${batch.branch}, ${counted(commits, 'commit')}`],
      ['Repository', repo],
    ]),
    '',
    'For a person to look at:',
    ...jobs.flatMap((job) => {
      const finding = findingOf(job);
      return finding ? [`  ${job.key}`, `    ${finding}`] : [];
    }),
    '',
    ...describeBill(report),
    '',
    ...describeLedger(result.simulator),
    '',
    ...describePublication(batch.publication),
    '',
    'The repository is kept, so that you can inspect it. Delete it when you are done:',
    `  git -C ${shellQuote(repo)} log -p main..${batch.branch}`,
  ];
}

function findingOf({ state, result, last_error }: Job): string | undefined {
  if (!result) return last_error ? `${state}, ${last_error.reason}: ${last_error.message}` : state;
  const category = categoryOf(result);
  if (category === 'flagged') return `landed with a flag: ${result.flags?.map(({ detail }) => detail).join('; ')}`;
  return category === 'unchanged' ? `unchanged: ${result.text}` : undefined;
}

function describeBill({ usage, savings, turns_paid_twice }: Report): string[] {
  const { caching, transform, escalation } = savings;
  const saved = ({ usd, is_estimate }: typeof caching): string => `${is_estimate ? 'about ' : ''}${dollars(usd)}`;
  const tokens = counted(promptTokens(usage) + usage.output_tokens, 'token');
  return [
    'From the batch’s report, in simulated money:',
    ...rows([
      ['Bill', `${dollars(usage.cost_usd)}, for ${tokens}`],
      ['Caching saved', saved(caching)],
      ['The codemod saved', `${saved(transform)}: ${counted(transform.jobs, 'job')} needed no agent`],
      ['Small model saved', `${saved(escalation)}: ${counted(escalation.escalated_jobs, 'job')} needed the large one`],
      ['Turns paid twice', `${turns_paid_twice} (a kill loses the calls in flight, and no saved turn)`],
    ]),
  ];
}

/**
 * The ledger does not depend on Sluice's own accounting. It tells apart the two ways in which the report's turns are
 * paid twice: a call is cut off after its input is billed, or its answer is sent and never saved.
 */
function describeLedger(simulator: Simulator): string[] {
  const { served, throttled, faulted, paidTwice: answeredTwice } = simulator.ledger();
  const cutOff = simulator.calls.filter(({ outcome }) => outcome === 'abandoned').length;
  return [
    'From the simulated provider’s own ledger:',
    ...rows([
      ['Calls', `${served} answered, ${throttled + faulted} refused`],
      ['Lost at the kill', `${cutOff} cut off in flight, ${answeredTwice} answered but not saved`],
    ]),
  ];
}

function describePublication(publication: Publication | undefined): string[] {
  if (publication?.state !== 'done') return [`Publishing did not succeed: ${publication?.error ?? 'it has not ended'}`];
  const { parts } = publication;
  const width = Math.max(...parts.map(({ branch }) => branch.length));
  return [
    `${counted(parts.length, 'part')} are ready as local branches. With a forge, each is a pull request:`,
    ...parts.map(({ branch, files }) => `  ${branch.padEnd(width)}  ${counted(files, 'file')}`),
  ];
}
