import { Link } from 'wouter';
import { hasChanges } from '../../../src/client/next-steps/next-steps.ts';
import { batchPath, download } from '../../api/http.ts';
import type { Batch } from '../../api/types.ts';
import { counted } from '../../lib/format.ts';
import { Action } from '../../ui/action.tsx';
import { Card } from '../../ui/card.tsx';
import { Empty } from '../../ui/load.tsx';

interface Props {
  batch: Batch;
  results: number;
  unseen: number;
}

/** The end of the list. It says what is left to do. */
export function EndOfReview({ batch, results, unseen }: Props) {
  const { queued, running, dead } = batch.counts;
  const unfinished = queued + running;
  const title =
    unseen > 0
      ? `${counted(unseen, 'result')} not seen yet`
      : results > 0
        ? 'You have seen every result'
        : 'No results to review';
  return (
    <Card>
      <Empty title={title}>
        <div className="stack tight">
          {unfinished > 0 && <p>{counted(unfinished, 'job')} still to finish. New results join the list.</p>}
          {dead > 0 && (
            <p>
              <Link href={`/batches/${batch.id}?tab=failures`}>{counted(dead, 'dead job')}</Link> to retry or skip.
            </p>
          )}
          {batch.counts.succeeded > 0 && (
            <div>
              <NextStep batch={batch} isDue={unseen === 0} />
            </div>
          )}
        </div>
      </Empty>
    </Card>
  );
}

/** A batch that has changed no branch has nothing to publish, so its results are its product. */
export function NextStep({ batch, isDue }: { batch: Batch; isDue: boolean }) {
  const { id } = batch;
  const save = () => download(`${batchPath(id)}/results?format=csv`, `${id}.csv`).then(() => 'Downloaded');
  return hasChanges(batch) ? (
    <Link className={isDue ? 'button primary' : 'button'} href={`/batches/${id}?tab=publish`}>
      Next: publish
    </Link>
  ) : (
    <Action label="Download the results" run={save} />
  );
}
