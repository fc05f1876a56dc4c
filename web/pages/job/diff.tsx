import './diff.css';
import type { UseQueryResult } from '@tanstack/react-query';
import { useVirtualizer } from '@tanstack/react-virtual';
import { useEffect, useMemo, useRef } from 'react';
import { download, jobPath } from '../../api/http.ts';
import { MAX_DIFF_LENGTH } from '../../api/queries.ts';
import type { Job } from '../../api/types.ts';
import { counted, whole } from '../../lib/format.ts';
import { useParam } from '../../lib/url.ts';
import { Action } from '../../ui/action.tsx';
import { Callout } from '../../ui/callout.tsx';
import { Card } from '../../ui/card.tsx';
import { Empty, Load } from '../../ui/load.tsx';
import { diffstatOf, isHeadingOf, type PatchLine, parsePatch, withFlags } from './patch.ts';

const LINE_HEIGHT = 20;
const FILE_HEIGHT = 36;

export interface Patch {
  patch: string;
  isComplete: boolean;
}

export const Diff = ({ job, query }: { job: Job; query: UseQueryResult<Patch> }) => (
  <Card>
    <Load query={query}>
      {(diff) =>
        diff.patch ? (
          <PatchView job={job} {...diff} />
        ) : (
          <Empty title="No changes">
            {job.ended_at === null && 'Files that the agent changes show here after each turn.'}
          </Empty>
        )
      }
    </Load>
  </Card>
);

function PatchView({ job: { id, result, rejected_work, commits = [] }, patch, isComplete }: { job: Job } & Patch) {
  const flags = (result ?? rejected_work)?.flags;
  const lines = useMemo(() => withFlags(parsePatch(patch), flags ?? []), [patch, flags]);
  const shown = useMemo(() => diffstatOf(lines), [lines]);
  // The lines of a patch that was cut give only a lower bound.
  const totals = isComplete ? shown : result?.diffstat;
  const { files, insertions, deletions } = totals ?? shown;
  const save = () => download(`${jobPath(id)}/diff`, `${id}.patch`).then(() => 'Downloaded');
  return (
    <>
      <div className="row spread">
        <p>
          <strong>
            {!totals && 'At least '}
            {counted(files, 'file')}
          </strong>{' '}
          <span className="muted">
            +{whole(insertions)} −{whole(deletions)}
            {commits.length > 1 &&
              `, summed over ${commits.length} commits. A file shows once for each that changed it`}
          </span>
        </p>
        <Action label="Download the patch" run={save} />
      </div>
      {!isComplete && (
        <Callout tone="amber">
          The diff shows only its first {whole(MAX_DIFF_LENGTH)} characters. Download the patch to see the rest.
        </Callout>
      )}
      <Lines lines={lines} />
    </>
  );
}

/** The list is virtualized, so only visible lines are rendered. It scrolls to the file that the URL names. */
function Lines({ lines }: { lines: PatchLine[] }) {
  const scroller = useRef<HTMLDivElement>(null);
  const list = useVirtualizer({
    count: lines.length,
    getScrollElement: () => scroller.current,
    estimateSize: (index) => (lines[index]?.kind === 'file' ? FILE_HEIGHT : LINE_HEIGHT),
    overscan: 40,
  });
  // A live update can move the taller rows.
  useEffect(() => list.measure(), [list, lines]);
  const file = useParam('file');
  const heading = useMemo(() => (file ? lines.findIndex((line) => isHeadingOf(file, line)) : -1), [file, lines]);
  useEffect(() => {
    if (heading >= 0) list.scrollToIndex(heading, { align: 'start' });
  }, [list, heading]);
  const shown = list.getVirtualItems();

  return (
    <div className="diff bleed" ref={scroller} role="region" aria-label="Diff" tabIndex={0}>
      <div style={{ height: list.getTotalSize(), paddingTop: shown[0]?.start }}>
        {shown.map(({ index, size }) => (
          <pre
            key={index}
            data-kind={lines[index]?.kind}
            data-number={lines[index]?.number}
            style={{ height: size, lineHeight: `${size}px` }}
          >
            {lines[index]?.text}
          </pre>
        ))}
      </div>
    </div>
  );
}
