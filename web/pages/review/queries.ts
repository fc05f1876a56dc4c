import { useQuery } from '@tanstack/react-query';
import type { ReviewRow } from '../../../src/jobs/review-row.ts';
import { type RowSource, useBatchRowsQuery } from '../../api/batch-rows.ts';
import { diffQuery, jobQuery } from '../../api/queries.ts';

const ROWS: RowSource<ReviewRow> = { route: 'review', limit: 250, maxPages: 80 };
export const MAX_ROWS = ROWS.limit * ROWS.maxPages;

export const useReviewRows = (batchId: string) =>
  useQuery({ ...useBatchRowsQuery(batchId, ROWS), meta: { minIntervalMs: 1000 } });

/** The digest is part of the key, so the cache never gives an earlier result for a row that has changed. */
const ofResult = <Query extends { queryKey: readonly string[] }>(query: Query, { digest }: ReviewRow): Query => ({
  ...query,
  queryKey: [...query.queryKey, digest],
  staleTime: Infinity,
});

export const resultJobQuery = (row: ReviewRow) => ofResult(jobQuery(row.id), row);
export const resultDiffQuery = (row: ReviewRow) => ofResult(diffQuery(row.id), row);
