import { useVirtualizer } from '@tanstack/react-virtual';
import { useEffect, useRef } from 'react';
import { Link } from 'wouter';
import type { ReviewRow } from '../../api/types.ts';
import { oneLine } from '../../lib/format.ts';
import { Name } from '../../ui/name.tsx';
import { describeRow } from './groups.ts';

const ROW_HEIGHT = 48;

interface Props {
  rows: ReviewRow[];
  selected: ReviewRow | undefined;
  seen: Set<string>;
  urlOf: (row: ReviewRow) => string;
}

/** The list is virtualized, so only visible rows are rendered. */
export function ResultList({ rows, selected, seen, urlOf }: Props) {
  const scroller = useRef<HTMLElement>(null);
  const list = useVirtualizer({
    count: rows.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => ROW_HEIGHT,
    overscan: 8,
    scrollPaddingStart: ROW_HEIGHT / 2,
    scrollPaddingEnd: ROW_HEIGHT,
  });
  const position = selected ? rows.indexOf(selected) : -1;
  useEffect(() => {
    if (position >= 0) list.scrollToIndex(position);
  }, [list, position]);
  const shown = list.getVirtualItems();

  return (
    <nav className="result-list" ref={scroller} aria-label="Results">
      <div style={{ height: list.getTotalSize(), paddingTop: shown[0]?.start }}>
        {shown
          .flatMap(({ index }) => rows[index] ?? [])
          .map((row) => {
            const { tone, name } = describeRow(row);
            return (
              <Link
                key={row.id}
                href={urlOf(row)}
                replace
                aria-current={row === selected}
                style={{ height: ROW_HEIGHT }}
              >
                <Name text={oneLine(row.name, 300)} />
                <span className="dot clipped muted small" data-tone={tone}>
                  {name}
                </span>
                {seen.has(row.digest) && (
                  <span className="seen" role="img" aria-label="Seen">
                    ✓
                  </span>
                )}
              </Link>
            );
          })}
      </div>
    </nav>
  );
}
