import './review.css';
import { useQuery } from '@tanstack/react-query';
import { useMemo, useRef, useState } from 'react';
import { Link, Redirect, useLocation } from 'wouter';
import { sum } from '../../../src/jobs/collections.ts';
import { MAX_REVIEW_ROWS, useReviewRows } from '../../api/batch-rows.ts';
import { batchQuery } from '../../api/queries.ts';
import type { Batch, ReviewRow } from '../../api/types.ts';
import { batchName, whole } from '../../lib/format.ts';
import { useParam, useUrlWith } from '../../lib/url.ts';
import { Callout } from '../../ui/callout.tsx';
import { Heading } from '../../ui/heading.tsx';
import { Load } from '../../ui/load.tsx';
import { Meter } from '../../ui/meter.tsx';
import { extendOrder, isSorted, needsReview } from './groups.ts';
import { ResultList } from './list.tsx';
import { EndOfReview, NextStep } from './next-step.tsx';
import { setSeen, useSeen } from './seen.ts';
import { Prefetch, SelectedResult } from './selected.tsx';
import { Shortcut } from './shortcut.tsx';

const PREFETCHED = 3;
/** The value of the `job` parameter that stands for the end of the list. */
const END = 'end';

export function ReviewPage({ id }: { id: string }) {
  const batch = useQuery(batchQuery(id));
  const rows = useReviewRows(id);
  return (
    <Load query={batch}>{(batch) => <Load query={rows}>{(rows) => <Review batch={batch} rows={rows} />}</Load>}</Load>
  );
}

/** Lists the jobs by group as they were first read. Later results go last, until the reader sorts the list again. */
function useStableOrder(rows: ReviewRow[]) {
  const [order, setOrder] = useState(() => extendOrder([], rows));
  const extended = useMemo(() => extendOrder(order, rows), [order, rows]);
  if (extended !== order) setOrder(extended);

  return useMemo(() => {
    const byId = new Map(rows.map((row) => [row.id, row]));
    const listed = order.flatMap((id) => byId.get(id) ?? []);
    return { listed, sort: () => setOrder(extendOrder([], rows)) };
  }, [order, rows]);
}

function Review({ batch, rows }: { batch: Batch; rows: ReviewRow[] }) {
  const { listed, sort } = useStableOrder(rows);
  const seen = useSeen();
  const [jobId, hidesSeen] = [useParam('job'), useParam('hide') === 'seen'];
  const [, navigate] = useLocation();
  const urlWith = useUrlWith();
  const top = useRef<HTMLDivElement>(null);

  const isUnseen = (row: ReviewRow): boolean => needsReview(row) && !seen.has(row.digest);
  const results = listed.filter(needsReview).length;
  const unseen = listed.filter(isUnseen);

  const selected = rows.find(({ id }) => id === jobId);
  const position = selected ? listed.indexOf(selected) : listed.length;
  const later = listed.slice(position + 1);
  const ahead = hidesSeen ? later.filter(isUnseen) : later;
  // This does not skip hidden jobs, so that the reader can return to the one that they have just left.
  const previous = listed[position - 1];
  const nextUnseen = later.find(isUnseen) ?? unseen.find((row) => row !== selected);

  const urlOf = (row: ReviewRow | undefined): string =>
    urlWith({ job: row?.id ?? END, file: undefined, tab: undefined });
  function select(row: ReviewRow | undefined): void {
    navigate(urlOf(row), { replace: true });
    // On a phone the list is above the result, and would take most of the screen.
    top.current?.scrollIntoView();
  }
  function markUnseen(): void {
    if (selected) setSeen(selected.digest, false);
    select(ahead[0]);
  }

  if (!selected && jobId !== END && listed.length > 0) return <Redirect to={urlOf(unseen[0])} replace />;
  return (
    <>
      <Heading title="Review" subtitle={<Link href={`/batches/${batch.id}`}>{batchName(batch)}</Link>}>
        <div className="review-progress">
          <p role="status">
            <strong>{whole(results - unseen.length)}</strong> of {whole(results)} seen
          </p>
          <Meter total={results} parts={[{ tone: 'green', value: results - unseen.length }]} />
        </div>
        {selected && <NextStep batch={batch} isDue={unseen.length === 0} />}
      </Heading>
      {sum(Object.values(batch.counts)) > rows.length && (
        <Callout tone="amber">
          This page can list up to {whole(MAX_REVIEW_ROWS)} jobs, and has only the batch’s first {whole(rows.length)}.{' '}
          <Link href={`/jobs?batch_id=${batch.id}&flag=any`}>List all of its flagged jobs</Link>.
        </Callout>
      )}
      <div className="review">
        <div className="review-list card">
          <div className="row">
            <Shortcut press="h">
              <Link className="button" href={urlWith({ hide: hidesSeen ? undefined : 'seen' })} replace>
                {hidesSeen ? 'Show seen' : 'Hide seen'}
              </Link>
            </Shortcut>
            {!isSorted(listed) && (
              <button type="button" onClick={sort}>
                Sort again
              </button>
            )}
          </div>
          <ResultList
            rows={hidesSeen ? listed.filter((row) => row === selected || isUnseen(row)) : listed}
            selected={selected}
            seen={seen}
            urlOf={urlOf}
          />
        </div>
        <div className="review-result" key={selected?.id} ref={top}>
          {selected ? (
            <SelectedResult row={selected} />
          ) : (
            <EndOfReview batch={batch} results={results} unseen={unseen.length} />
          )}
        </div>
        <nav className="review-moves row" aria-label="Move">
          <Move press="k" name="Previous" onClick={previous && (() => select(previous))} />
          <Move press="j" name="Next" onClick={selected && (() => select(ahead[0]))} />
          <Move press="n" name="Next unseen" onClick={() => select(nextUnseen)} />
          <Move press="u" name="Mark unseen" onClick={selected && markUnseen} />
          <p className="muted small">
            <kbd>J</kbd> <kbd>K</kbd> scroll the diff
          </p>
        </nav>
      </div>
      {[...new Set([...ahead.slice(0, PREFETCHED), nextUnseen, previous])].map(
        (row) => row && <Prefetch key={row.id} row={row} />,
      )}
    </>
  );
}

/** A button that cannot be used keeps the focus, because it is not `disabled`. */
const Move = ({ press, name, onClick }: { press: string; name: string; onClick: (() => void) | undefined }) => (
  <Shortcut press={press}>
    <button type="button" aria-disabled={!onClick} onClick={onClick}>
      {name}
    </button>
  </Shortcut>
);
