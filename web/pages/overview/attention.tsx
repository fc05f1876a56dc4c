import './attention.css';
import { useQuery } from '@tanstack/react-query';
import { Link } from 'wouter';
import { attentionQuery } from '../../api/queries.ts';
import type { AttentionItem, AttentionKind } from '../../api/types.ts';
import { dateTime, oneLine } from '../../lib/format.ts';
import type { Tone } from '../../lib/status-styles.ts';
import { Card } from '../../ui/card.tsx';
import { Load } from '../../ui/load.tsx';
import { Message } from '../../ui/text.tsx';
import { When } from '../../ui/time.tsx';
import { TryNow } from './try-now.tsx';

const MAX_DETAIL_LENGTH = 400;

/** `page` is where to deal with an item that names no provider, job or batch. */
const KINDS: Record<AttentionKind, { tone: Tone; page?: { href: string; name: string } }> = {
  no_worker: { tone: 'red' },
  fleet_paused: { tone: 'slate' },
  provider_parked: { tone: 'pink' },
  model_throttled: { tone: 'amber' },
  waiting_on_quota: { tone: 'pink' },
  waiting_on_provider: { tone: 'pink' },
  waiting_on_budget: { tone: 'pink' },
  waiting_on_repository: { tone: 'pink' },
  batch_paused: { tone: 'slate' },
  batch_waiting: { tone: 'pink' },
  batch_incomplete: { tone: 'red' },
  publication_failed: { tone: 'red' },
  more_batches: { tone: 'slate', page: { href: '/batches', name: 'See all batches' } },
  dead_letters: { tone: 'red', page: { href: '/dead-letters', name: 'See the dead letters' } },
  schedule_failed: { tone: 'red', page: { href: '/schedules', name: 'See the schedules' } },
  schedule_missed: { tone: 'amber', page: { href: '/schedules', name: 'See the schedules' } },
  receiver_failing: { tone: 'amber', page: { href: '/notifications', name: 'See the receivers' } },
};

/** Lists what holds up work or waits for a person, each with its cause and its next step. */
export function Attention({ hasProvider }: { hasProvider: boolean }) {
  return (
    <Load query={useQuery(attentionQuery)}>
      {({ items }) =>
        items.length > 0 ? (
          <Card title="Needs attention">
            <ul className="attention bleed">
              {items.map((item) => (
                <Item key={[item.kind, item.title, item.batch_id, item.job_id].join()} item={item} />
              ))}
            </ul>
          </Card>
        ) : (
          hasProvider && (
            <p className="dot muted" data-tone="green">
              Nothing needs you
            </p>
          )
        )
      }
    </Load>
  );
}

function Item({ item }: { item: AttentionItem }) {
  const { kind, title, detail, retry_at } = item;
  return (
    <li>
      <div>
        <strong className="dot" data-tone={KINDS[kind].tone}>
          {oneLine(title, MAX_DETAIL_LENGTH)}
        </strong>
        {detail && (
          <p className="small">
            <Message text={oneLine(detail, MAX_DETAIL_LENGTH)} />
          </p>
        )}
        {retry_at && (
          <p className="small muted">
            Next try <When time={retry_at} due /> ({dateTime(retry_at)})
          </p>
        )}
      </div>
      <NextStep {...item} />
    </li>
  );
}

function NextStep({ kind, provider, batch_id, job_id }: AttentionItem) {
  if (provider !== undefined) return <TryNow provider={provider} />;
  const tab = kind === 'publication_failed' ? '?tab=publish' : '';
  const batch = batch_id && { href: `/batches/${batch_id}${tab}`, name: 'Open the batch' };
  const job = job_id && { href: `/jobs/${job_id}`, name: 'Open a waiting job' };
  const page = job || batch || KINDS[kind].page;
  return (
    page && (
      <Link className="button" href={page.href}>
        {page.name}
      </Link>
    )
  );
}
