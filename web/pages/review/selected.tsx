import { keepPreviousData, type UseQueryResult, useQuery } from '@tanstack/react-query';
import { useEffect, useRef } from 'react';
import { Link } from 'wouter';
import { isRejection } from '../../../src/jobs/rejections.ts';
import { resultDiffQuery, resultJobQuery } from '../../api/queries.ts';
import type { Job, ReviewRow } from '../../api/types.ts';
import { SkipAction } from '../../components/job-actions.tsx';
import { jobName, label } from '../../lib/format.ts';
import { JobBadge } from '../../ui/badge.tsx';
import { Callout } from '../../ui/callout.tsx';
import { Card } from '../../ui/card.tsx';
import { Load } from '../../ui/load.tsx';
import { Name } from '../../ui/name.tsx';
import { Text } from '../../ui/text.tsx';
import { Diff, type Patch } from '../job/diff.tsx';
import { Flags, ResultCards } from '../job/result.tsx';
import { AcceptAction, RevertAction, SendBackAction } from '../job/result-actions.tsx';
import { needsReview } from './groups.ts';
import { setSeen } from './seen.ts';
import { Shortcut, useKey } from './shortcut.tsx';

/** The share of the diff's height that one key press scrolls. */
const SCROLL_STEP = 0.8;

/** Shows one result. It counts as seen once both the job and its diff have loaded. */
export function SelectedResult({ row }: { row: ReviewRow }) {
  // The job's earlier result stays until the new one has loaded, so that an open dialog is not lost.
  const job = useQuery({ ...resultJobQuery(row), placeholderData: keepPreviousData });
  const diff = useQuery({ ...resultDiffQuery(row), placeholderData: keepPreviousData });
  const isShown = [job, diff].every(({ isSuccess, isPlaceholderData }) => isSuccess && !isPlaceholderData);
  const shownDigest = isShown && needsReview(row) && row.digest;
  useEffect(() => {
    if (shownDigest) setSeen(shownDigest, true);
  }, [shownDigest]);

  return <Load query={job}>{(loaded) => <ResultView job={loaded} diff={diff} />}</Load>;
}

/** Keeps a result loaded, so that moving to it is instant. */
export function Prefetch({ row }: { row: ReviewRow }) {
  useQuery(resultJobQuery(row));
  useQuery(resultDiffQuery(row));
  return null;
}

function ResultView({ job, diff }: { job: Job; diff: UseQueryResult<Patch> }) {
  const article = useRef<HTMLElement>(null);
  function scrollDiff(direction: number): void {
    const lines = article.current?.querySelector('.diff');
    lines?.scrollBy({ top: direction * SCROLL_STEP * lines.clientHeight });
  }
  useKey('J', () => scrollDiff(1));
  useKey('K', () => scrollDiff(-1));

  const isOnlyAnswer = job.result?.files.length === 0 || (job.state === 'dead' && diff.data?.patch === '');
  const cards = (
    <>
      <ResultCards job={job} />
      <Card title="Task">
        <Text text={job.prompt} />
      </Card>
    </>
  );

  return (
    <article className="selected-result stack small" ref={article} aria-label="Selected result">
      <header className="row">
        <h2>
          <Name text={jobName(job)} />
        </h2>
        <JobBadge job={job} />
        <div className="row">
          {job.state === 'dead' && job.last_error && isRejection(job.last_error) && (
            <Shortcut press="a">
              <AcceptAction job={job} reason={job.last_error.reason} />
            </Shortcut>
          )}
          {(job.state === 'succeeded' || job.state === 'dead') && (
            <Shortcut press="s">
              <SendBackAction job={job} />
            </Shortcut>
          )}
          {job.state === 'dead' && !job.commits && (
            <Shortcut press="x">
              <SkipAction job={job} />
            </Shortcut>
          )}
          {job.commits && (
            <Shortcut press="r">
              <RevertAction job={job} />
            </Shortcut>
          )}
          <Shortcut press="o">
            <Link className="button" href={`/jobs/${job.id}`}>
              Open job
            </Link>
          </Shortcut>
        </div>
      </header>
      <Rejection {...job} />
      <Flags {...job} />
      {isOnlyAnswer ? (
        cards
      ) : (
        <div className="with-aside">
          <Diff job={job} query={diff} />
          <aside className="stack">{cards}</aside>
        </div>
      )}
    </article>
  );
}

/** Says why a dead job died, or why the work of a job that succeeded was last rejected. */
function Rejection({ state, errors, last_error, rejected_work }: Job) {
  const isDead = state === 'dead';
  const error = isDead ? last_error : state === 'succeeded' && errors.findLast(isRejection);
  if (!error) return null;
  // The error lists the flags as text, and they have a card of their own.
  const isFlagList = isDead && error.reason === 'flagged' && rejected_work?.flags;
  return (
    <Callout tone={isDead ? 'red' : 'teal'}>
      <strong>{isDead ? label(error.reason) : 'An earlier attempt was rejected'}</strong>
      <Text text={isFlagList ? 'The work has not landed, because the job rejects one of its flags.' : error.message} />
    </Callout>
  );
}
