import './parts.css';
import { type ReactNode, useState } from 'react';
import { useTimeline } from '../../../api/batch-rows.ts';
import type { Part, PublicationPlan } from '../../../api/types.ts';
import { counted, label, oneLine } from '../../../lib/format.ts';
import { Badge } from '../../../ui/badge.tsx';
import { JobLinks } from '../job-links.tsx';
import { ErrorAlert, Warnings } from '../notices.tsx';

const PULL_STATUSES = { open: 'running', merged: 'succeeded', closed: 'cancelled' } as const;

/** The parts of a publication or of its preview, with their warnings. */
export const Parts = ({ batchId, plan: { parts, warnings } }: { batchId: string; plan: PublicationPlan }) => (
  <>
    <Warnings of={warnings} />
    {parts.length > 0 && (
      <ul className="parts" aria-label="Parts">
        {parts.map((part) => (
          <PartItem key={part.branch} batchId={batchId} {...part} />
        ))}
      </ul>
    )}
  </>
);

const PartItem = ({
  batchId,
  branch,
  title,
  job_ids,
  files,
  verified,
  url,
  state,
  error,
}: Part & { batchId: string }) => (
  <li className="divided">
    <div className="row spread">
      <h3>{oneLine(title, 300)}</h3>
      <div className="row">
        {url && <PullRequest url={url} />}
        {state && <Badge status={PULL_STATUSES[state]} text={label(state)} />}
      </div>
    </div>
    <code className="muted">{oneLine(branch, 300)}</code>
    <PartJobs batchId={batchId} ids={job_ids}>
      {counted(job_ids.length, 'job')}, {counted(files, 'file')}, {verified ? 'verified alone' : 'not verified alone'}
    </PartJobs>
    <ErrorAlert message={error} />
  </li>
);

interface JobsProps {
  batchId: string;
  ids: string[];
}

function PartJobs({ children, ...jobs }: JobsProps & { children: ReactNode }) {
  const [isOpen, setOpen] = useState(false);
  return (
    <details onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary className="small muted">{children}</summary>
      {isOpen && <NamedJobs {...jobs} />}
    </details>
  );
}

/** A part lists only ids, and the timeline is the smallest list that has their keys. */
function NamedJobs({ batchId, ids }: JobsProps) {
  const keys = new Map(useTimeline(batchId, false).data?.map(({ id, key }) => [id, key]));
  return <JobLinks ids={ids} keys={ids.map((id) => keys.get(id) ?? null)} />;
}

/** The address comes from the forge, so it is a link only if it is a web page's. */
const PullRequest = ({ url }: { url: string }) =>
  /^https?:\/\//i.test(url) ? (
    <a className="small" href={url} target="_blank" rel="noreferrer">
      {oneLine(url.replace(/^https?:\/\//i, ''), 120)}
    </a>
  ) : (
    <span className="small">{oneLine(url, 120)}</span>
  );
