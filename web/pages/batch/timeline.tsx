import './timeline.css';
import { useMemo } from 'react';
import { useLocation } from 'wouter';
import { sizeOf } from '../../../src/client/summaries.ts';
import { JOB_STATES } from '../../../src/jobs/states.ts';
import { MAX_TIMELINE_ROWS, useTimeline } from '../../api/batch-rows.ts';
import type { Batch, TimelineRow, TimelineStatus } from '../../api/types.ts';
import { label, whole } from '../../lib/format.ts';
import { STATUS_STYLES } from '../../lib/status-styles.ts';
import { useChoice, useParam, useUrlWith } from '../../lib/url.ts';
import { Card } from '../../ui/card.tsx';
import { Choices } from '../../ui/choices.tsx';
import { Empty, Load } from '../../ui/load.tsx';
import { TimelineRows } from './timeline-rows.tsx';

export function Timeline({ batch }: { batch: Batch }) {
  const query = useTimeline(batch.id, batch.state === 'running');
  const [state, search = '', isZoomed] = [
    useChoice('state', JOB_STATES),
    useParam('q'),
    useParam('zoom') !== undefined,
  ];
  const [[, navigate], urlWith] = [useLocation(), useUrlWith()];
  const set = (name: string, value: string) => navigate(urlWith({ [name]: value }), { replace: true });

  const rows = useMemo(() => {
    const wanted = search.trim().toLowerCase();
    const matches = ({ id, key }: TimelineRow) => id.includes(wanted) || key?.toLowerCase().includes(wanted);
    return query.data?.filter((row) => (!state || row.state === state) && matches(row)) ?? [];
  }, [query.data, state, search]);

  const states = JOB_STATES.filter((name) => batch.counts[name] > 0 || name === state);
  const filters = Object.fromEntries(states.map((name) => [name, `${label(name)} ${whole(batch.counts[name])}`]));

  return (
    <Card>
      <div className="row spread">
        <Choices
          label="State"
          param="state"
          chosen={state}
          options={{ '': `All ${whole(sizeOf(batch))}`, ...filters }}
        />
        <div className="row">
          <label className="row small muted">
            <input
              type="checkbox"
              checked={isZoomed}
              onChange={({ target }) => set('zoom', target.checked ? 'rows' : '')}
            />
            Zoom to the rows in view
          </label>
          <input
            type="search"
            aria-label="Find a job"
            placeholder="Find a key or id"
            defaultValue={search}
            onChange={({ target }) => set('q', target.value)}
          />
        </div>
      </div>
      <Legend rows={rows} />
      <Load query={query}>
        {() =>
          rows.length > 0 ? (
            <TimelineRows key={`${state} ${search}`} batch={batch} rows={rows} isZoomed={isZoomed} />
          ) : (
            <Empty title="No job matches" />
          )
        }
      </Load>
      {sizeOf(batch) > MAX_TIMELINE_ROWS && (
        <p className="muted small">The timeline shows only the first {whole(MAX_TIMELINE_ROWS)} jobs.</p>
      )}
    </Card>
  );
}

/** Lists only the statuses that appear in the rows. */
function Legend({ rows }: { rows: TimelineRow[] }) {
  const used = new Set<TimelineStatus>();
  for (const { segments } of rows) for (const { doing } of segments) used.add(doing);
  return (
    <ul className="legend" aria-label="Colours">
      {Object.entries(STATUS_STYLES).map(
        ([doing, { tone, name }]) =>
          used.has(doing as TimelineStatus) && (
            <li key={doing} className="dot" data-tone={tone}>
              {name}
            </li>
          ),
      )}
    </ul>
  );
}
