import { useVirtualizer } from '@tanstack/react-virtual';
import { memo, useRef } from 'react';
import { Link } from 'wouter';
import type { Batch, TimelineRow } from '../../api/types.ts';
import { useDaemonTime } from '../../lib/clock.ts';
import { duration, formatCost, oneLine } from '../../lib/format.ts';
import { STATUS_STYLES } from '../../lib/status-styles.ts';
import { useWidth } from '../../lib/use-width.ts';
import { Name } from '../../ui/name.tsx';
import { Minimap } from './minimap.tsx';
import { lengthOf, positionIn, type Span, spanOfWork, ticksIn } from './time-axis.ts';

const ROW_HEIGHT = 24;
const TICK_WIDTH = 80;
/** A shorter timeline is easy to scroll, and needs no minimap. */
const MINIMAP_MIN_ROWS = 60;

const percentOf = (share: number): string => `${100 * share}%`;

/** One row for each job. The list is virtualized, so only visible rows are rendered. */
export function TimelineRows({ batch, rows, isZoomed }: { batch: Batch; rows: TimelineRow[]; isZoomed: boolean }) {
  const scroller = useRef<HTMLDivElement>(null);
  const list = useVirtualizer({
    count: rows.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => ROW_HEIGHT,
    overscan: 8,
  });
  const { startIndex = 0, endIndex = 0 } = list.range ?? {};

  const now = useDaemonTime();
  const age = Math.max(1, (batch.ended_at ? Date.parse(batch.ended_at) : now) - Date.parse(batch.created_at));
  const lifetime = { from: 0, to: age };
  const span = isZoomed ? spanOfWork(rows.slice(startIndex, endIndex + 1), lifetime) : lifetime;

  return (
    <div className="timeline bleed">
      {rows.length >= MINIMAP_MIN_ROWS && (
        <Minimap
          rows={rows}
          age={age}
          first={startIndex}
          last={endIndex}
          onPick={(index) => list.scrollToIndex(index, { align: 'center' })}
        />
      )}
      <Axis span={span} />
      <div className="timeline-rows" ref={scroller}>
        <ol aria-label="Jobs" style={{ height: list.getTotalSize() }}>
          {list.getVirtualItems().map(({ index, start }) => {
            const row = rows[index];
            return (
              row && (
                <li
                  key={row.id}
                  aria-posinset={index + 1}
                  aria-setsize={rows.length}
                  style={{ top: start, height: ROW_HEIGHT }}
                >
                  <JobRow row={row} age={age} {...span} />
                </li>
              )
            );
          })}
        </ol>
      </div>
    </div>
  );
}

function Axis({ span }: { span: Span }) {
  const track = useRef<HTMLDivElement>(null);
  const width = useWidth(track);
  const labelFits = (time: number): boolean => width * (1 - positionIn(time, span)) > TICK_WIDTH / 2;
  const ticks = ticksIn(span, width / TICK_WIDTH).filter(labelFits);
  return (
    <div className="axis timeline-row" aria-hidden>
      <span>Job</span>
      <span className="state">State</span>
      <div className="track" ref={track}>
        {ticks.map((time) => (
          <span key={time} style={{ left: percentOf(positionIn(time, span)) }}>
            {duration(time)}
          </span>
        ))}
      </div>
      <span className="turns number">Turns</span>
      <span className="number">Cost</span>
    </div>
  );
}

const JobRow = memo(function JobRow({ row, age, ...span }: { row: TimelineRow; age: number } & Span) {
  const { id, key, state, segments, turns } = row;
  const current = segments.findLast(({ to_ms }) => to_ms === null);
  const { tone, name } = STATUS_STYLES[current?.doing ?? state];
  const labels = segments.map((segment) => `${STATUS_STYLES[segment.doing].name}: ${duration(lengthOf(segment, age))}`);

  return (
    <Link className="timeline-row" href={`/jobs/${id}`}>
      <span className="job dot" data-tone={tone}>
        <Name text={oneLine(key ?? id, 300)} />
      </span>
      <span className="state muted">{name}</span>
      <span className="track" role="img" aria-label={labels.join(', ')}>
        {segments.map(({ doing, from_ms, to_ms }, index) => {
          const [left, right] = [positionIn(from_ms, span), positionIn(to_ms, span)];
          const style = { left: percentOf(left), width: percentOf(right - left) };
          return (
            right > left && <i key={index} data-tone={STATUS_STYLES[doing].tone} title={labels[index]} style={style} />
          );
        })}
      </span>
      <span className="turns number muted">{turns}</span>
      <span className="number muted">{formatCost(row, 'unknown')}</span>
    </Link>
  );
});
