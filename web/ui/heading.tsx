import './heading.css';
import type { ReactNode } from 'react';

interface Props {
  title: string;
  badge?: ReactNode;
  subtitle?: ReactNode;
  /** The page's action buttons. */
  children?: ReactNode;
}

/** The page heading, which also sets the browser tab's title. */
export const Heading = ({ title, badge, subtitle, children }: Props) => (
  <header className="heading row spread">
    <title>{`${title} · Sluice`}</title>
    <div>
      <div className="row">
        <h1 title={title}>{title}</h1>
        {badge}
      </div>
      {subtitle && <p className="muted small">{subtitle}</p>}
    </div>
    <div className="row">{children}</div>
  </header>
);
