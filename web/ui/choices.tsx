import './choices.css';
import { Link } from 'wouter';
import { useParam, useUrlWith } from '../lib/url.ts';

interface Props {
  label: string;
  /** The URL parameter that holds the choice. */
  param: string;
  chosen: string | undefined;
  /** Maps each value to its label. The empty value means no choice. */
  options: Record<string, string>;
}

/** Tabs or a filter. They are links, so each can be shared or opened in a new tab. */
export function Choices({ label, param, chosen = '', options }: Props) {
  const urlWith = useUrlWith();
  return (
    <nav className="choices" aria-label={label}>
      {Object.entries(options).map(([value, name]) => (
        <Link key={value} href={urlWith({ [param]: value })} replace aria-current={value === chosen}>
          {name}
        </Link>
      ))}
    </nav>
  );
}

export function Pager({ next }: { next: string | null }) {
  const urlWith = useUrlWith();
  const cursor = useParam('cursor');
  if (!cursor && !next) return null;
  return (
    <nav className="row" aria-label="Pages">
      {cursor && (
        <Link className="button" href={urlWith({})}>
          First page
        </Link>
      )}
      {next && (
        <Link className="button" href={urlWith({ cursor: next })} onClick={() => scrollTo(0, 0)}>
          Next page
        </Link>
      )}
    </nav>
  );
}
