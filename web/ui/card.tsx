import './card.css';
import { type ReactNode, useId } from 'react';

interface CardProps {
  title?: string;
  /** Shown beside the title. */
  extra?: ReactNode;
  children: ReactNode;
}

export function Card({ title, extra, children }: CardProps) {
  const id = useId();
  return (
    <section className="card" aria-labelledby={title && id}>
      {title && (
        <header className="row spread">
          <h2 id={id}>{title}</h2>
          {extra}
        </header>
      )}
      {children}
    </section>
  );
}

interface StatProps {
  name: string;
  value: ReactNode;
  /** Shown after the value, such as "of 10 slots". */
  unit?: string | false;
  children?: ReactNode;
}

/** One headline figure. */
export const Stat = ({ name, value, unit, children }: StatProps) => (
  <section className="card stat" aria-label={name}>
    <h2>{name}</h2>
    <p>
      <strong>{value}</strong> {unit && <span className="muted">{unit}</span>}
    </p>
    {children && <div className="stack tight small muted">{children}</div>}
  </section>
);

export const Stats = ({ children }: { children: ReactNode }) => <div className="stats">{children}</div>;

/** A description list. Entries with a falsy value are omitted. */
export const Facts = ({ of }: { of: Record<string, ReactNode> }) => (
  <dl className="facts">
    {Object.entries(of).map(([name, value]) =>
      value ? (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ) : null,
    )}
  </dl>
);
