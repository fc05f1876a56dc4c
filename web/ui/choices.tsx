import './choices.css';
import { Link } from 'wouter';
import { useAddressWith, useParam } from '../lib/address.ts';

interface Props {
  label: string;
  /** The parameter of the address that holds the choice. */
  param: string;
  chosen: string | undefined;
  /** Names by value. The empty value stands for no choice. */
  options: Record<string, string>;
}

/** Tabs or a filter. They are links, so each can be shared or opened in a new tab. */
export function Choices({ label, param, chosen = '', options }: Props) {
  const addressWith = useAddressWith();
  return (
    <nav className="choices" aria-label={label}>
      {Object.entries(options).map(([value, name]) => (
        <Link key={value} href={addressWith({ [param]: value })} replace aria-current={value === chosen}>
          {name}
        </Link>
      ))}
    </nav>
  );
}

export function Pager({ next }: { next: string | null }) {
  const addressWith = useAddressWith();
  const cursor = useParam('cursor');
  if (!cursor && !next) return null;
  return (
    <nav className="row" aria-label="Pages">
      {cursor && (
        <Link className="button" href={addressWith({})}>
          First page
        </Link>
      )}
      {next && (
        <Link className="button" href={addressWith({ cursor: next })} onClick={() => scrollTo(0, 0)}>
          Next page
        </Link>
      )}
    </nav>
  );
}
