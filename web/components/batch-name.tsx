// A job has only its batch's id. These look up the name.
import './batch-name.css';
import { useQuery } from '@tanstack/react-query';
import { Link } from 'wouter';
import { batchNameQuery, recentBatchesQuery } from '../api/queries.ts';
import { batchName } from '../lib/format.ts';

/** Returns the id until the name is known. A batch is fetched alone only if it is not among the recent ones. */
export function useBatchName(id: string | undefined): string | undefined {
  const recent = useQuery({ ...recentBatchesQuery, enabled: id !== undefined }).data;
  const listed = recent?.find((batch) => batch.id === id);
  const fetched = useQuery({
    ...batchNameQuery(id ?? ''),
    enabled: id !== undefined && recent !== undefined && !listed,
  }).data;
  const batch = listed ?? fetched;
  return batch ? batchName(batch) : id;
}

export function BatchLink({ id }: { id: string }) {
  const name = useBatchName(id);
  return (
    <Link className="batch-link" href={`/batches/${encodeURIComponent(id)}`} title={name}>
      {name}
    </Link>
  );
}
