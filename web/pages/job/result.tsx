import './result.css';
import { Link } from 'wouter';
import type { Job } from '../../api/types.ts';
import { label, oneLine, printable } from '../../lib/format.ts';
import { useUrlWith } from '../../lib/url.ts';
import { Badge } from '../../ui/badge.tsx';
import { Card } from '../../ui/card.tsx';
import { Text } from '../../ui/text.tsx';

/** A flag on a changed file links to that file in the diff. */
export function Flags({ result, rejected_work }: Job) {
  const urlWith = useUrlWith();
  const flags = (result ?? rejected_work)?.flags ?? [];
  if (flags.length === 0) return null;
  return (
    <Card title="Flags">
      <ul className="flags stack tight">
        {flags.map(({ kind, path, detail }, index) => (
          <li key={index}>
            <strong className="dot" data-tone="amber">
              {label(kind)}
            </strong>
            {path !== null &&
              ((result?.files.includes(path) ?? kind !== 'ignored_file_written') ? (
                <Link href={urlWith({ tab: 'changes', file: path })} replace>
                  <code>{oneLine(path, 300)}</code>
                </Link>
              ) : (
                <code>{oneLine(path, 300)}</code>
              ))}
            <Text text={detail} />
          </li>
        ))}
      </ul>
    </Card>
  );
}

/** What the agent answered, and what `verify` and the reviewer said of it. */
export function ResultCards({ job }: { job: Job }) {
  const { data, review } = job.result ?? {};
  const text = (job.result ?? job.rejected_work)?.text;
  return (
    <>
      {text && (
        <Card title={job.result ? 'Result' : 'Rejected answer'}>
          <Text text={text} />
        </Card>
      )}
      {data && (
        <Card title="Data">
          <Text text={JSON.stringify(data, null, 2)} mono />
        </Card>
      )}
      <PassedVerify {...job} />
      {review && (
        <Card title="Review" extra={<Badge status="succeeded" text="Approved" />}>
          <Text text={review.reason} />
        </Card>
      )}
    </>
  );
}

/** The output of a `verify` that failed is in the job's errors. */
function PassedVerify({ verify, state, result, last_error, verify_output }: Job) {
  // The reviewer sees only work that has passed.
  const hasPassed = result !== null || (state === 'dead' && last_error?.reason === 'review_rejected');
  if (!verify || !hasPassed) return null;
  const command = oneLine(verify, 300);
  const output = result?.verify_output ?? verify_output;
  return (
    <Card title="Verify" extra={<Badge status="succeeded" text="Passed" />}>
      <code className="muted clipped" title={command}>
        $ {command}
      </code>
      {output ? (
        <div className="verify-output" role="group" aria-label="Output" tabIndex={0}>
          <pre>{printable(output)}</pre>
        </div>
      ) : (
        <p className="muted">
          {result && !result.flags ? 'An older release ran the job, and kept no output.' : 'It left no output.'}
        </p>
      )}
    </Card>
  );
}
