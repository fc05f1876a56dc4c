import './load.css';
import type { UseQueryResult } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { hasStatus } from '../api/http.ts';
import { Callout } from './callout.tsx';
import { Message } from './text.tsx';

interface Props<Data> {
  query: UseQueryResult<Data>;
  children: (data: Data) => ReactNode;
}

/**
 * Renders a query's data, or its loading or error state. Data stays when a refetch fails, because replacing it would
 * lose the reader's scroll position, focus and open dialog. The shell reports an outage, and this any other failure.
 */
export function Load<Data>({ query, children }: Props<Data>) {
  const { data, error, failureReason, refetch } = query;
  const tryAgain = error && (
    <button type="button" onClick={() => void refetch()}>
      Try again
    </button>
  );
  if (data !== undefined && !hasStatus(error, 404)) {
    return (
      <>
        {error && (
          <Callout tone="amber" role="alert">
            <p className="row spread">
              <span>
                This may be out of date. <Message text={error.message} />
              </span>
              {tryAgain}
            </p>
          </Callout>
        )}
        {children(data)}
      </>
    );
  }

  const failure = error ?? failureReason;
  if (!failure) return <p className="loading muted">Loading…</p>;
  return (
    <div role="alert">
      <Empty title={hasStatus(failure, 404) ? 'Not found' : 'Could not load'}>
        <p>
          <Message text={failure.message} />
        </p>
        {tryAgain}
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
