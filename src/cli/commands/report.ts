import type { Client } from '../../client/client.ts';
import { printable } from '../../client/format.ts';
import { batchPathOf } from '../../client/ids.ts';
import { fetchNextSteps } from '../../client/next-steps/fetch.ts';
import { step, without } from '../../client/next-steps/steps.ts';
import { LIMITS } from '../../jobs/limits.ts';
import type { Report } from '../../jobs/report.ts';
import { describeReport } from '../format/describe-report.ts';
import { printSteps } from '../format/next-steps.ts';
import { type JsonOption, printResult } from '../format/output.ts';

export interface ReportOptions extends JsonOption {
  all?: boolean;
  format?: 'jsonl' | 'csv';
}

const JOBS_SHOWN = 10;
/** The daemon reads every job of the batch, which can take minutes. */
const timeoutMs = 300_000;

/** `sluice report BATCH`. */
export async function report(client: Client, id: string, options: ReportOptions): Promise<void> {
  const path = batchPathOf(id);
  if (options.format) {
    const results = await client<Buffer>('GET', `${path}/results?format=${options.format}`, undefined, {
      raw: true,
      timeoutMs,
    });
    process.stdout.write(process.stdout.isTTY ? printable(results.toString()) : results);
    return printSteps({ isData: true }, without(await fetchNextSteps(client, id), step.answers(id)));
  }
  const query = options.all ? `?top=${LIMITS.jobsPerBatch}` : options.json ? '' : `?top=${JOBS_SHOWN}`;
  const found = await client<Report>('GET', `${path}/report${query}`, undefined, { timeoutMs });
  printResult(options, found, describeReport(found).join('\n'));
  const steps = without(await fetchNextSteps(client, id), step.report(id));
  printSteps(options, steps.length > 0 ? steps : [step.overview()]);
}
