import { useQuery } from '@tanstack/react-query';
import { historyQuery } from '../../api/queries.ts';
import type { RangeName } from '../../api/types.ts';
import { compact, dollars } from '../../lib/format.ts';
import { useChoice } from '../../lib/url.ts';
import { Card } from '../../ui/card.tsx';
import { Choices } from '../../ui/choices.tsx';
import { Load } from '../../ui/load.tsx';
import { Plot, type PlotSpec } from './plot.tsx';

const RANGES: Record<RangeName, string> = { '5m': '5 min', '1h': '1 hour', '24h': '24 hours', '7d': '7 days' };

const PLOTS: PlotSpec[] = [
  {
    title: 'Tokens',
    format: compact,
    isCount: true,
    layers: [
      { name: 'Output', tone: 'violet', of: (point) => point.output_tokens },
      { name: 'Input', tone: 'blue', of: (point) => point.input_tokens + point.cache_write_tokens },
      { name: 'Cached', tone: 'grey', of: (point) => point.cache_read_tokens },
    ],
  },
  {
    title: 'Spend',
    format: dollars,
    isCount: false,
    layers: [{ name: 'Known cost', tone: 'green', of: (point) => point.cost_usd }],
  },
  {
    title: 'Model calls',
    format: compact,
    isCount: true,
    layers: [
      { name: 'Throttled', tone: 'amber', of: (point) => point.throttled_calls },
      { name: 'Served', tone: 'blue', of: (point) => point.served_calls },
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
          <div className="columns">
            {PLOTS.map((spec) => (
              <Plot key={spec.title} spec={spec} history={data} />
            ))}
          </div>
        )}
      </Load>
    </Card>
  );
}
