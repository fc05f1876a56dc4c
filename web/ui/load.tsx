import './load.css';
import type { UseQueryResult } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { hasStatus } from '../api/http.ts';
import { Message } from './text.tsx';

interface Props<Data> {
  query: UseQueryResult<Data>;
  children: (data: Data) => ReactNode;
}

/**
 * Renders a query's data, or its loading or error state. Stale data stays during an outage, which the shell reports.
 */
export function Load<Data>({ query, children }: Props<Data>) {
  const { data, error, failureReason, refetch } = query;
  if (data !== undefined && !error) return children(data);

  const failure = error ?? failureReason;
  if (!failure) return <p className="loading muted">Loading…</p>;
  return (
    <div role="alert">
      <Empty title={hasStatus(failure, 404) ? 'Not found' : 'Could not load'}>
        <p>
          <Message text={failure.message} />
        </p>
        {error && (
          <button type="button" onClick={() => void refetch()}>
            Try again
          </button>
        )}
      </Empty>
    </div>
  );
}

export const Empty = ({ title, children }: { title: string; children?: ReactNode }) => (
  <div className="empty">
    <strong>{title}</strong>
    {children && <div className="muted small">{children}</div>}
  </div>
);
