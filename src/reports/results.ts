import { stringify } from 'csv-stringify/sync';
import type { Job } from '../jobs/job.ts';
import type { Jobs } from '../store/jobs/jobs.ts';
import type { Page } from '../store/pages.ts';

export type ResultFormat = 'jsonl' | 'csv';

/** Subagents have no rows, so a job's usage includes theirs. The rows then add up to the batch's usage. */
const rowOf = ({ id, key, state, result, last_error, usage, usage_with_children, metadata }: Job) => ({
  id,
  key,
  state,
  result,
  last_error,
  usage: usage_with_children ?? usage,
  metadata,
});
type Row = ReturnType<typeof rowOf>;

const COLUMNS: Record<string, (row: Row) => string | number | null | undefined> = {
  id: (row) => row.id,
  key: (row) => row.key,
  state: (row) => row.state,
  text: (row) => row.result?.text,
  commit: (row) => row.result?.commit,
  files: (row) => row.result?.files.join('\n'),
  error_reason: (row) => row.last_error?.reason,
  error_message: (row) => row.last_error?.message,
  input_tokens: (row) => row.usage.input_tokens,
  cache_read_tokens: (row) => row.usage.cache_read_tokens,
  cache_write_tokens: (row) => row.usage.cache_write_tokens,
  output_tokens: (row) => row.usage.output_tokens,
  cost_usd: (row) => row.usage.cost_usd,
  metadata: (row) => row.metadata && JSON.stringify(row.metadata),
};

/** Without a byte-order mark, Excel reads the file in the system's legacy encoding. */
const BYTE_ORDER_MARK = '\ufeff';

/** Also quotes semicolons and tabs: some spreadsheets split on them, which would let a formula start inside a cell. */
const csv = (records: unknown[][]): string =>
  stringify(records, { record_delimiter: 'windows', escape_formulas: true, quoted_match: /[\r\n\t;]/ });

const WRITERS: Record<ResultFormat, (rows: Row[]) => string> = {
  jsonl: (rows) => rows.map((row) => `${JSON.stringify(row)}\n`).join(''),
  csv: (rows) => csv(rows.map((row) => Object.values(COLUMNS).map((cell) => cell(row)))),
};

/** Yields the results of a batch's jobs in order of submission, one page at a time. */
export async function* resultsOf(jobs: Jobs, batchId: string, format: ResultFormat): AsyncGenerator<string> {
  if (format === 'csv') yield BYTE_ORDER_MARK + csv([Object.keys(COLUMNS)]);
  for (let after: number | undefined = 0; after !== undefined; ) {
    const { items, next }: Page<Job> = await jobs.list({ owner: batchId }, { limit: 500, after });
    yield WRITERS[format](items.map(rowOf));
    after = next;
  }
}
