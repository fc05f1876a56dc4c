// The controls that narrow a list. Each keeps its value in the URL.
import './filters.css';
import { useQuery } from '@tanstack/react-query';
import { type ReactNode, useEffect, useEffectEvent, useState } from 'react';
import { Link, useLocation } from 'wouter';
import { LIMITS } from '../../src/jobs/limits.ts';
import { recentBatchesQuery } from '../api/queries.ts';
import { batchName, dateTime } from '../lib/format.ts';
import { useParam, useUrlWith } from '../lib/url.ts';
import { Empty } from '../ui/load.tsx';
import { useBatchName } from './batch-name.tsx';

/** A search starts once typing has paused for this long. */
const TYPING_PAUSE_MS = 250;

function useSetParam(name: string): (value: string) => void {
  const [urlWith, [, navigate]] = [useUrlWith(), useLocation()];
  return (value) => navigate(urlWith({ [name]: value }), { replace: true });
}

export const Filters = ({ children }: { children: ReactNode }) => <search className="filters row">{children}</search>;

export function SearchBox({ label }: { label: string }) {
  const inUrl = useParam('q') ?? '';
  const setParam = useSetParam('q');
  // This holds the text only until it is in the URL, so that the box also follows a link or the Back button.
  const [draft, setDraft] = useState<string>();
  const commit = useEffectEvent((text: string) => {
    setParam(text);
    setDraft(undefined);
  });
  useEffect(() => {
    if (draft === undefined) return undefined;
    const timer = setTimeout(() => commit(draft), TYPING_PAUSE_MS);
    return () => clearTimeout(timer);
  }, [draft]);

  return (
    <input
      type="search"
      aria-label={label}
      placeholder={label}
      maxLength={LIMITS.searchLength}
      value={draft ?? inUrl}
      onChange={({ target }) => setDraft(target.value)}
    />
  );
}

interface SelectProps {
  label: string;
  param: string;
  chosen: string | undefined;
  /** Maps each value to its label. The empty value means no choice. */
  options: Record<string, string>;
}

export function SelectFilter({ label, param, chosen = '', options }: SelectProps) {
  const setParam = useSetParam(param);
  return (
    <select aria-label={label} value={chosen} onChange={({ target }) => setParam(target.value)}>
      {Object.entries(options).map(([value, name]) => (
        <option key={value} value={value}>
          {name}
        </option>
      ))}
    </select>
  );
}

/** Offers the recent batches, and the chosen one however old it is. */
export function BatchFilter() {
  const chosen = useParam('batch_id');
  const chosenName = useBatchName(chosen);
  const batches = useQuery(recentBatchesQuery).data ?? [];
  const names = batches.map(batchName);

  const options: Record<string, string> = { '': 'All batches' };
  for (const batch of batches) {
    const name = batchName(batch);
    const isShared = names.indexOf(name) !== names.lastIndexOf(name);
    options[batch.id] = isShared ? `${name} (${dateTime(batch.created_at)})` : name;
  }
  if (chosen) options[chosen] ??= chosenName ?? chosen;
  return <SelectFilter label="Batch" param="batch_id" chosen={chosen} options={options} />;
}

interface EmptyListProps {
  /** What the list holds, in the plural. */
  items: string;
  isFiltered: boolean;
  /** Says how items come to be in the list. */
  children: ReactNode;
}

/** Says that a list is empty only if it is, and otherwise that the page or the filters have nothing to show. */
export function EmptyList({ items, isFiltered, children }: EmptyListProps) {
  const [cursor, urlWith, [path]] = [useParam('cursor'), useUrlWith(), useLocation()];
  if (cursor)
    return (
      <Empty title="Nothing on this page">
        <Link href={urlWith({})}>Go to the first page</Link>
      </Empty>
    );
  if (isFiltered)
    return (
      <Empty title="Nothing matches these filters">
        <Link href={path}>Show all {items}</Link>
      </Empty>
    );
  return <Empty title={`No ${items}`}>{children}</Empty>;
}
