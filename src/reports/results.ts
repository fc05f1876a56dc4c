import { stringify } from 'csv-stringify/sync';
import { describeFlag } from '../jobs/flags.ts';
import type { Batch, Job } from '../jobs/job.ts';
import { categoryOf } from '../jobs/result-counts.ts';
import type { JobState } from '../jobs/states.ts';
import { knownUsd } from '../jobs/usage.ts';
import type { Jobs } from '../store/jobs/jobs.ts';
import type { Page } from '../store/pages.ts';

export type ResultFormat = 'jsonl' | 'csv';

/** Subagents have no rows, so a job's usage includes theirs. The rows then add up to the batch's usage. */
const rowOf = ({ id, key, state, result, last_error, usage, usage_with_children, metadata }: Job) => ({
  id,
  key,
  state,
  category: result && categoryOf(result),
  result,
  last_error,
  usage: usage_with_children ?? usage,
  metadata,
});
type Row = ReturnType<typeof rowOf>;

type Columns = Record<string, (row: Row) => unknown>;

/** Programs may read a column by its position, so a new one goes last. */
const COLUMNS: Columns = {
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
  metadata: (row) => row.metadata,
  category: (row) => row.category,
  flags: (row) => row.result?.flags?.map(describeFlag).join('\n'),
  insertions: (row) => row.result?.diffstat?.insertions,
  deletions: (row) => row.result?.diffstat?.deletions,
  review: (row) => row.result?.review?.reason,
  data: (row) => row.result?.data,
  known_cost_usd: (row) => knownUsd(row.usage),
};

/** A schema can allow any names. The column `data` also has the fields that get no column of their own. */
const MAX_DATA_COLUMNS = 200;
const MAX_FIELD_NAME_LENGTH = 200;

/** Without a byte-order mark, Excel reads the file in the system's legacy encoding. */
const BYTE_ORDER_MARK = '\ufeff';

/** Also quotes semicolons and tabs: some spreadsheets split on them, which would let a formula start inside a cell. */
const csv = (records: unknown[][]): string =>
  stringify(records, {
    record_delimiter: 'windows',
    escape_formulas: true,
    cast: { boolean: String },
    quoted_match: /[\r\n\t;]/,
  });

async function* pagesOf(jobs: Jobs, owner: string, state?: JobState): AsyncGenerator<Row[]> {
  for (let after: number | undefined = 0; after !== undefined; ) {
    const { items, next }: Page<Job> = await jobs.list({ owner, state }, { limit: 500, after });
    yield items.map(rowOf);
    after = next;
  }
}

/** Returns a column for each field of any job's `data`. The header comes first, so this reads the results an extra time. */
async function dataColumnsOf(jobs: Jobs, { id, result_counts }: Batch): Promise<Columns> {
  if (result_counts.with_data === 0) return {};
  const names = new Set<string>();
  for await (const rows of pagesOf(jobs, id, 'succeeded'))
    for (const name of rows.flatMap(({ result }) => Object.keys(result?.data ?? {})))
      if (names.size < MAX_DATA_COLUMNS && name.length <= MAX_FIELD_NAME_LENGTH) names.add(name);

  const fieldOf = (name: string, data: Record<string, unknown> = {}): unknown =>
    Object.hasOwn(data, name) ? data[name] : undefined;
  return Object.fromEntries([...names].map((name) => [`data.${name}`, (row: Row) => fieldOf(name, row.result?.data)]));
}

/** Each yields the results of a batch's jobs in order of submission, one page at a time. */
export const RESULT_WRITERS: Record<ResultFormat, (jobs: Jobs, batch: Batch) => AsyncGenerator<string>> = {
  async *jsonl(jobs, batch) {
    for await (const rows of pagesOf(jobs, batch.id)) yield rows.map((row) => `${JSON.stringify(row)}\n`).join('');
  },

  async *csv(jobs, batch) {
    const columns = { ...COLUMNS, ...(await dataColumnsOf(jobs, batch)) };
    const cells = Object.values(columns);
    yield BYTE_ORDER_MARK + csv([Object.keys(columns)]);
    for await (const rows of pagesOf(jobs, batch.id)) yield csv(rows.map((row) => cells.map((cell) => cell(row))));
  },
};
