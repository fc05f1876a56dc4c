import './diff.css';
import { useQuery } from '@tanstack/react-query';
import { useVirtualizer } from '@tanstack/react-virtual';
import { useMemo, useRef } from 'react';
import { download, jobPath } from '../../api/http.ts';
import { diffQuery, MAX_DIFF_LENGTH } from '../../api/queries.ts';
import { counted, whole } from '../../lib/format.ts';
import { Action } from '../../ui/action.tsx';
import { Callout } from '../../ui/callout.tsx';
import { Card } from '../../ui/card.tsx';
import { Empty, Load } from '../../ui/load.tsx';
import { type PatchLine, parsePatch } from './patch.ts';

const LINE_HEIGHT = 20;
const FILE_HEIGHT = 36;

export function Diff({ id }: { id: string }) {
  return (
    <Card>
      <Load query={useQuery(diffQuery(id))}>
        {(diff) =>
          diff.patch ? (
            <Patch id={id} {...diff} />
          ) : (
            <Empty title="No changes">Files that the agent changes show here after each turn.</Empty>
          )
        }
      </Load>
    </Card>
  );
}

function Patch({ id, patch, isComplete }: { id: string; patch: string; isComplete: boolean }) {
  const lines = useMemo(() => parsePatch(patch), [patch]);
  const count = (wanted: PatchLine['kind']): number => lines.filter(({ kind }) => kind === wanted).length;
  const save = () => download(`${jobPath(id)}/diff`, `${id}.patch`).then(() => 'Downloaded');
  return (
    <>
      <div className="row spread">
        <p>
          <strong>{counted(count('file'), 'file')}</strong>{' '}
          <span className="muted">
            +{whole(count('added'))} −{whole(count('removed'))}
          </span>
        </p>
        <Action label="Download the patch" run={save} />
      </div>
      {!isComplete && (
        <Callout tone="amber">
          The diff shows only its first {whole(MAX_DIFF_LENGTH)} characters. Download the patch to see the rest.
        </Callout>
      )}
      <Lines key={lines.length} lines={lines} />
    </>
  );
}

/** The list is virtualized, so only visible lines are rendered. */
function Lines({ lines }: { lines: PatchLine[] }) {
  const scroller = useRef<HTMLDivElement>(null);
  const list = useVirtualizer({
    count: lines.length,
    getScrollElement: () => scroller.current,
    estimateSize: (index) => (lines[index]?.kind === 'file' ? FILE_HEIGHT : LINE_HEIGHT),
    overscan: 40,
  });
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
