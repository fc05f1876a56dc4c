import { useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { hasChanges, hasRunSincePublished } from '../../../src/client/next-steps/next-steps.ts';
import { failuresQuery, limitsQuery } from '../../api/queries.ts';
import type { Batch, Reason } from '../../api/types.ts';
import { counted } from '../../lib/format.ts';
import { correctionUrl, failuresUrl, publishUrl, reviewUrl } from './links.ts';

/** No other wording of the prompt would help after these. */
const UNRELATED_TO_PROMPT: Reason[] = [
  'setup_failed',
  'provider_error',
  'runner_failed',
  'invalid_request',
  'landing_failed',
];

/** Names what the batch's owner should do next. The order is: canary, correct, run, review, publish, merge. */
export function NextStep({ batch }: { batch: Batch }) {
  const isFleetPaused = useQuery(limitsQuery).data?.paused;
  // A pause after a canary has no `last_error`.
  const failures = useQuery({ ...failuresQuery(batch), enabled: batch.paused && batch.counts.dead > 0 }).data;
  const cause = batch.paused ? failures?.items[0]?.reason : batch.last_error?.reason;
  const step =
    isFleetPaused && batch.state === 'running' && !batch.paused ? (
      <>
        resume all jobs on <Link href="/">the overview</Link>.
      </>
    ) : (
      stepFor(batch, cause)
    );
  return (
    step && (
      <p className="next-step">
        <strong>Next:</strong> {step}
      </p>
    )
  );
}

function stepFor(batch: Batch, cause: Reason | undefined): ReactNode {
  const { state, paused, estimate, counts, sync, last_error } = batch;
  const failures = <Link href={failuresUrl(batch)}>see why {counted(counts.dead, 'job')} died</Link>;
  const review = <Link href={reviewUrl(batch)}>review {counted(counts.succeeded, 'result')}</Link>;
  const correct = <Link href={correctionUrl(batch)}>correct the prompt</Link>;
  const first = counts.dead > 0 ? failures : counts.succeeded > 0 && review;

  if (counts.dead > 0 && cause && UNRELATED_TO_PROMPT.includes(cause))
    return (
      <>
        {failures}. Then fix the cause and retry, or edit the batch’s file and run{' '}
        <code>sluice run FILE --update {batch.id}</code>.
      </>
    );
  if (state === 'running' && paused) {
    if (!first || !(estimate || counts.dead > 0)) return <>resume the batch, or {correct} first.</>;
    return (
      <>
        {first}. Then {correct}, or resume to run the rest.
      </>
    );
  }
  if (state === 'running' && counts.running === 0 && batch.waiting.budget)
    return (
      <>
        wait for the next try, or raise the budget: the batch’s under Limits, or the day’s on{' '}
        <Link href="/">the overview</Link>.
      </>
    );
  if (state === 'running') return first ? <>{first} while the batch runs.</> : 'wait for the first results.';
  if (state === 'incomplete') {
    if (counts.dead > 0 && last_error?.reason === 'budget_exceeded')
      return <>{failures}, and retry with a higher budget.</>;
    if (counts.dead > 0 && sync?.state === 'failed' && last_error?.reason === 'merge_conflict')
      return <>{failures}. The sync goes on once those with a conflict are retried or reverted.</>;
    if (counts.dead > 0)
      return (
        <>
          {failures}. Then retry, or {correct}.{' '}
          {batch.publication ? (
            <>Meanwhile, {stepOncePublished(batch)}</>
          ) : (
            counts.succeeded > 0 && <>Meanwhile, {review}.</>
          )}
        </>
      );
    if (sync?.state !== 'failed') return 'fix the cause of the error, and verify again.';
    return (
      <>
        fix the cause of the error, and <Link href={publishUrl(batch)}>sync again</Link>.
      </>
    );
  }

  if (counts.succeeded === 0) return null;
  if (!hasChanges(batch)) return <>{review}.</>;
  return (
    stepOncePublished(batch) ?? (
      <>
        {review}, and then <Link href={publishUrl(batch)}>publish the branch</Link>.
      </>
    )
  );
}

function stepOncePublished(batch: Batch): ReactNode {
  if (!batch.publication) return null;
  const { state, parts } = batch.publication;
  const link = (text: string) => <Link href={publishUrl(batch)}>{text}</Link>;
  if (state === 'running') return <>{link('follow the publication')}.</>;
  if (state === 'failed') return <>{link('see why the publication failed')}, and publish again.</>;
  if (hasRunSincePublished(batch)) return <>{link('publish again')}, because the batch has run since.</>;

  const count = (pullState: string | null): number => parts.filter((part) => part.state === pullState).length;
  if (count('open') > 0) return <>{link(`merge ${counted(count('open'), 'open pull request')}`)}.</>;
  if (count(null) > 0) return <>{link(`merge ${counted(count(null), 'published part')}`)}.</>;
  return <>nothing is left to merge. {link('See the parts')}.</>;
}
