import 'uplot/dist/uPlot.min.css';
import './plot.css';
import { useLayoutEffect, useRef, useState } from 'react';
import uPlot from 'uplot';
import { sum } from '../../../src/jobs/collections.ts';
import type { HistoryPoint, UsageHistory } from '../../api/types.ts';
import { dateTime, duration } from '../../lib/format.ts';
import { useSignal } from '../../lib/signal.ts';
import type { Tone } from '../../lib/status-styles.ts';
import { colourOf, scheme } from '../../lib/theme.ts';
import { useWidth } from '../../lib/use-width.ts';

interface Layer {
  name: string;
  tone: Tone;
  of: (point: HistoryPoint) => number;
  /** Replaces the sum in the legend. */
  formatTotal?: (points: HistoryPoint[]) => string;
}

export interface PlotSpec {
  title: string;
  format: (value: number) => string;
  isCount: boolean;
  /** Stacked, from the bottom up. */
  layers: Layer[];
}

const HEIGHT = 140;
const WHOLE_STEPS = Array.from({ length: 12 }, (_, power) => [1, 2, 5].map((step) => step * 10 ** power)).flat();
const DAY_SECONDS = 86_400;
const TIME_STEPS = [1, 2, 5, 15, 30, 60, 360, 720, 1440, 2880, 10_080].map((minutes) => minutes * 60);

/** Each layer is drawn from zero to its stacked height, so the top layer is drawn first. */
const stacked = ({ layers }: PlotSpec, points: HistoryPoint[]): uPlot.AlignedData => [
  points.map(({ at }) => Date.parse(at) / 1000),
  ...layers.map((_, top) => points.map((point) => sum(layers.slice(0, top + 1).map(({ of }) => of(point))))).reverse(),
];

function timeLabel(seconds: number, gap: number): string {
  const parts: Intl.DateTimeFormatOptions =
    gap >= DAY_SECONDS ? { month: 'short', day: 'numeric' } : { timeStyle: 'short' };
  return new Date(seconds * 1000).toLocaleString(undefined, parts);
}

/** Pads the x range. A bar is centred on its time, so the first and last would otherwise be cut in half. */
function paddedRange({ data: [times] }: uPlot, first: number, last: number): uPlot.Range.MinMax {
  const step = (last - first) / Math.max(1, times.length - 1);
  return [first - step, last + step];
}

function optionsFor({ layers, format, isCount }: PlotSpec, onHover: (index?: number) => void): uPlot.Options {
  const axis = {
    stroke: colourOf('muted'),
    font: `11px ${getComputedStyle(document.body).fontFamily}`,
    ticks: { show: false },
  };
  const bars = uPlot.paths.bars?.({ size: [1, Infinity] });
  return {
    width: 0,
    height: HEIGHT,
    padding: [8, 24, 0, 0],
    legend: { show: false },
    cursor: { y: false, points: { show: false }, drag: { x: false }, sync: { key: 'history' } },
    hooks: { setCursor: [({ cursor }) => onHover(cursor.idx ?? undefined)] },
    scales: { x: { range: paddedRange }, y: { range: (_plot, _min, max) => [0, max * 1.1 || 1] } },
    axes: [
      {
        ...axis,
        size: 22,
        space: 68,
        incrs: TIME_STEPS,
        grid: { show: false },
        values: (_plot, times, _axis, _space, gap) => times.map((time) => timeLabel(time, gap)),
      },
      {
        ...axis,
        size: 54,
        space: 26,
        incrs: isCount ? WHOLE_STEPS : undefined,
        grid: { stroke: colourOf('line'), width: 1 },
        values: (_plot, values) => values.map(format),
      },
    ],
    series: [
      {},
      ...layers
        .toReversed()
        .map(({ tone }) => ({ paths: bars, width: 0, fill: colourOf(tone), points: { show: false } })),
    ],
  };
}

/** A stacked bar chart. The legend shows the totals for the range, or for the step under the pointer. */
export function Plot({ spec, history: { points, step_seconds } }: { spec: PlotSpec; history: UsageHistory }) {
  const frame = useRef<HTMLDivElement>(null);
  const [plot, setPlot] = useState<uPlot>();
  const [hovered, setHovered] = useState<number>();
  const [width, colours] = [useWidth(frame), useSignal(scheme)];

  // These are layout effects, so that a new plot is never painted before it has its size and its data.
  useLayoutEffect(() => {
    if (!frame.current) return undefined;
    const made = new uPlot(optionsFor(spec, setHovered), stacked(spec, []), frame.current);
    setPlot(made);
    return () => made.destroy();
  }, [spec, colours]);
  useLayoutEffect(() => plot?.setSize({ width, height: HEIGHT }), [plot, width]);
  useLayoutEffect(() => plot?.setData(stacked(spec, points)), [plot, spec, points]);

  const point = points[hovered ?? -1];
  const summed = point ? [point] : points;
  return (
    <figure className="plot" aria-label={spec.title}>
      <figcaption className="row spread small">
        <strong>{spec.title}</strong>
        <span className="muted">{point ? dateTime(point.at) : `per ${duration(step_seconds * 1000)}`}</span>
      </figcaption>
      <div ref={frame} style={{ height: HEIGHT }} aria-hidden />
      <ul className="legend">
        {spec.layers.map(({ name, tone, of, formatTotal }) => (
          <li key={name} className="dot" data-tone={tone}>
            {name} <strong>{formatTotal?.(summed) ?? spec.format(sum(summed.map(of)))}</strong>
          </li>
        ))}
      </ul>
    </figure>
  );
}
