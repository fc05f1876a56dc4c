import type { LimitsView } from '../../api/types.ts';
import { compact, counted, label, oneLine } from '../../lib/format.ts';
import { Badge } from '../../ui/badge.tsx';
import { Callout } from '../../ui/callout.tsx';
import { Card } from '../../ui/card.tsx';
import { Empty } from '../../ui/load.tsx';
import { Bars } from '../../ui/meter.tsx';
import { Message } from '../../ui/text.tsx';
import { When } from '../../ui/time.tsx';

type Provider = LimitsView['providers'][string];
type Model = Provider['models'][string];

/** When a bucket falls below this fraction of its capacity, calls are about to wait. */
const LOW_BUCKET_RATIO = 0.15;

export function Providers({ providers }: Pick<LimitsView, 'providers'>) {
  const all = Object.entries(providers);
  if (all.length > 0) return all.map(([name, provider]) => <ProviderCard key={name} name={name} provider={provider} />);
  return (
    <Card title="Providers">
      <Empty title="No provider is configured">
        Start Sluice with <code>ANTHROPIC_API_KEY</code> or <code>OPENAI_API_KEY</code>, or run <code>sluice init</code>
        .
      </Empty>
    </Card>
  );
}

const isLimited = ({ buckets, resume_at, calls_per_second }: Model): boolean =>
  buckets.length > 0 || resume_at !== null || calls_per_second !== null;

function ProviderCard({ name, provider }: { name: string; provider: Provider }) {
  const { parked, buckets, in_flight, max_in_flight } = provider;
  const models = Object.entries(provider.models).filter(([, model]) => isLimited(model));
  const status = (
    <span className="row small muted">
      {counted(in_flight, 'call')} in flight{max_in_flight && `, of ${max_in_flight}`}
      <ProviderBadge provider={provider} />
    </span>
  );

  return (
    <Card title={`Provider: ${name}`} extra={status}>
      {parked && (
        <Callout tone="pink">
          <strong>
            Next probe <When time={parked.wake_at} due />
          </strong>
          <p>
            <Message text={parked.detail} />
          </p>
        </Callout>
      )}
      <Buckets buckets={buckets} />
      {models.map(([model, limits]) => (
        <ModelLimits key={model} name={model} {...limits} />
      ))}
      {!parked && buckets.length + models.length === 0 && <Empty title="No limit is configured or has been learnt" />}
    </Card>
  );
}

function ProviderBadge({ provider: { parked, models } }: { provider: Provider }) {
  if (parked) return <Badge status={parked.waiting_on} text="Parked" />;
  const isThrottled = Object.values(models).some(({ resume_at }) => resume_at !== null);
  return isThrottled ? <Badge status="rate_limit" text="Throttled" /> : <Badge status="succeeded" text="Open" />;
}

const ModelLimits = ({ name, buckets, resume_at, calls_per_second }: Model & { name: string }) => (
  <div className="stack tight">
    <div className="row spread small muted">
      <code className="clipped">{oneLine(name, 80)}</code>
      {resume_at ? (
        <span>
          Calls resume <When time={resume_at} due />
        </span>
      ) : (
        calls_per_second !== null && <span>Paced at {calls_per_second} calls a second</span>
      )}
    </div>
    <Buckets buckets={buckets} />
  </div>
);

function Buckets({ buckets }: Pick<Provider, 'buckets'>) {
  if (buckets.length === 0) return null;
  return (
    <Bars
      bars={buckets.map(({ dimension, level, capacity, per_minute, source }) => ({
        name: label(dimension),
        tone: level < LOW_BUCKET_RATIO * capacity ? 'amber' : 'green',
        value: level,
        total: capacity,
        text: (
          <span title={`The limit is ${source}. A full bucket holds ${compact(capacity)}.`}>
            {level < 0 ? `${compact(-level)} owed` : `${compact(level)} left`} · {compact(per_minute)}/min
          </span>
        ),
      }))}
    />
  );
}
