import { useQuery } from '@tanstack/react-query';
import { batchesQuery } from '../api/queries.ts';
import { BatchTable } from '../components/batch-table.tsx';
import { useParam } from '../lib/url.ts';
import { Card } from '../ui/card.tsx';
import { Pager } from '../ui/choices.tsx';
import { Heading } from '../ui/heading.tsx';
import { Load } from '../ui/load.tsx';

export function BatchesPage() {
  const batches = useQuery(batchesQuery({ cursor: useParam('cursor') }));
  return (
    <>
      <Heading title="Batches" subtitle="The newest first" />
      <Card>
        <Load query={batches}>{({ items }) => <BatchTable batches={items} />}</Load>
      </Card>
      <Pager next={batches.data?.next_cursor ?? null} />
    </>
  );
}
