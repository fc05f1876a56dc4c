import { useQuery } from '@tanstack/react-query';
import { sum } from '../../../src/jobs/collections.ts';
import { historyQuery } from '../../api/queries.ts';
import type { HistoryPoint, RangeName } from '../../api/types.ts';
import { compact, counted, dollars } from '../../lib/format.ts';
import { useChoice } from '../../lib/url.ts';
import { Card } from '../../ui/card.tsx';
import { Choices } from '../../ui/choices.tsx';
import { Load } from '../../ui/load.tsx';
import { Plot, type PlotSpec } from './plot.tsx';

const RANGES: Record<RangeName, string> = { '5m': '5 min', '1h': '1 hour', '24h': '24 hours', '7d': '7 days' };

function totalCost(points: HistoryPoint[]): string {
  const usd = sum(points.map(({ cost_usd }) => cost_usd));
  const unpriced = sum(points.map(({ unpriced_calls }) => unpriced_calls));
  if (unpriced === 0) return dollars(usd);
  return `${usd > 0 ? `at least ${dollars(usd)}` : 'unknown'} (no price for ${counted(unpriced, 'call')})`;
}

const PLOTS: PlotSpec[] = [
  {
    title: 'Tokens',
    format: compact,
    isCount: true,
    layers: [
      { name: 'Output', tone: 'violet', of: (point) => point.output_tokens },
      { name: 'Input', tone: 'blue', of: (point) => point.input_tokens + point.cache_write_tokens },
    ],
  },
  // Cache reads are often ten times the other tokens, so they have their own scale.
  {
    title: 'Cached tokens',
    format: compact,
    isCount: true,
    layers: [{ name: 'Read from the cache', tone: 'teal', of: (point) => point.cache_read_tokens }],
  },
  {
    title: 'Spend',
    format: dollars,
    isCount: false,
    layers: [{ name: 'Cost', tone: 'green', of: (point) => point.cost_usd, formatTotal: totalCost }],
  },
  {
    title: 'Model calls',
    format: compact,
    isCount: true,
    layers: [
      { name: 'Failed', tone: 'red', of: (point) => point.failed_calls },
      { name: 'Throttled', tone: 'amber', of: (point) => point.throttled_calls },
      { name: 'Served', tone: 'blue', of: (point) => point.served_calls },
      { name: 'Cancelled', tone: 'slate', of: (point) => point.cancelled_calls },
    ],
  },
];

export function History() {
  const range = useChoice('range', Object.keys(RANGES) as RangeName[]) ?? '1h';
  const history = useQuery(historyQuery(range));
  return (
    <Card title="Use over time" extra={<Choices label="Range" param="range" chosen={range} options={RANGES} />}>
      <Load query={history}>
        {(data) => (
          <div className="plots">
            {PLOTS.map((spec) => (
              <Plot key={spec.title} spec={spec} history={data} />
            ))}
          </div>
        )}
      </Load>
    </Card>
  );
}
