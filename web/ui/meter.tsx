import './meter.css';
import type { ReactNode } from 'react';
import type { Tone } from '../lib/status-styles.ts';

interface Part {
  tone: Tone;
  value: number;
}

/** A stacked bar. It is hidden from screen readers, so the figures must also appear beside it as text. */
export const Meter = ({ parts, total }: { parts: Part[]; total: number }) => (
  <div className="meter" aria-hidden>
    {parts.map(({ tone, value }, index) =>
      value > 0 ? (
        <span key={index} data-tone={tone} style={{ width: `${Math.min(100, (100 * value) / total)}%` }} />
      ) : null,
    )}
  </div>
);

/** Turns amber when 80% of the budget is spent. */
export const BudgetMeter = ({ spent, budget }: { spent: number; budget: number }) => (
  <Meter total={budget} parts={[{ value: spent, tone: spent > 0.8 * budget ? 'amber' : 'blue' }]} />
);

export interface Bar extends Part {
  name: string;
  total: number;
  text: ReactNode;
}

/** A list of labelled meters. */
export const Bars = ({ bars }: { bars: Bar[] }) => (
  <ul className="bars">
    {bars.map(({ name, text, total, ...part }) => (
      <li key={name}>
        <span>{name}</span>
        <Meter parts={[part]} total={total} />
        <span className="number muted">{text}</span>
      </li>
    ))}
  </ul>
);
