import { CATALOG, type MetricName, type Sample } from './catalog.ts';

const quote = (text: string): string => `"${text.replace(/[\\"]/g, '\\$&').replaceAll('\n', '\\n')}"`;

/**
 * Writes Prometheus's text format. prom-client cannot do so, because its histograms accept only single observations.
 */
export function formatSamples(samples: Record<MetricName, Sample[]>): string {
  const lines = Object.entries(CATALOG).flatMap(([name, { type, help, labels: names }]) => [
    `# HELP ${name} ${help}`,
    `# TYPE ${name} ${type}`,
    ...samples[name as MetricName].map(({ labels, value, suffix = '' }) => {
      const pairs = labels.map((label, index) => `${names[index] ?? 'le'}=${quote(label)}`);
      return `${name}${suffix}${pairs.length > 0 ? `{${pairs.join(',')}}` : ''} ${value}`;
    }),
  ]);
  return `${lines.join('\n')}\n`;
}
