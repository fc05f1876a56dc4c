import './load.css';
import type { UseQueryResult } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { hasStatus } from '../api/http.ts';
import { Message } from './text.tsx';

interface Props<Data> {
  query: UseQueryResult<Data>;
  children: (data: Data) => ReactNode;
}

/** Shows a query's data, or else why there is none. Old data stays up through an outage, which the shell announces. */
export function Load<Data>({ query, children }: Props<Data>) {
  const { data, error, failureReason, refetch } = query;
  if (data !== undefined && !error) return children(data);

  const fault = error ?? failureReason;
  if (!fault) return <p className="loading muted">Loading…</p>;
  return (
    <div role="alert">
      <Empty title={hasStatus(fault, 404) ? 'Not found' : 'This could not be read'}>
        <p>
          <Message text={fault.message} />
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
