import type { LimitsView } from '../../api/types.ts';
import { useDaemonTime } from '../../lib/clock.ts';
import { compact, counted, duration, label, oneLine, whole } from '../../lib/format.ts';
import { Badge } from '../../ui/badge.tsx';
import { Callout } from '../../ui/callout.tsx';
import { Card } from '../../ui/card.tsx';
import { Empty } from '../../ui/load.tsx';
import { Bars } from '../../ui/meter.tsx';
import { Message } from '../../ui/text.tsx';
import { When } from '../../ui/time.tsx';
import { TryNow } from './try-now.tsx';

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
        Set <code>ANTHROPIC_API_KEY</code> or <code>OPENAI_API_KEY</code>, name a model in <code>SLUICE_MODEL</code>,
        and start Sluice again. For any other provider, <code>sluice init</code> writes a config file.
      </Empty>
    </Card>
  );
}

const isLimited = (model: Model): boolean =>
  model.buckets.length > 0 || model.resume_at !== null || notesOn(model).length > 0;

function describeInFlight({ in_flight, max_in_flight }: Provider | Model): string {
  const calls = `${counted(in_flight, 'call')} in flight`;
  if (!max_in_flight) return calls;
  return `${calls}, ${in_flight > max_in_flight ? 'from before the cap was lowered to' : 'of'} ${whole(max_in_flight)}`;
}

/** Describes the limits of a model that are not buckets. */
function notesOn(model: Model): string[] {
  const { max_in_flight, calls_per_second, learnt_max_in_flight, learnt_window: window } = model;
  return [
    max_in_flight && describeInFlight(model),
    calls_per_second !== null && `Paced at ${calls_per_second} calls a second`,
    learnt_max_in_flight && `Learnt from throttled calls: at most ${counted(learnt_max_in_flight, 'call')} at once`,
    window &&
      `Learnt from throttled calls: about ${counted(window.requests, 'call')} or ${compact(window.tokens)} tokens every ${duration(window.seconds * 1000)}`,
  ].filter((note) => typeof note === 'string');
}

function ProviderCard({ name, provider }: { name: string; provider: Provider }) {
  const { parked, buckets } = provider;
  const models = Object.entries(provider.models).filter(([, model]) => isLimited(model));
  const status = (
    <span className="row small muted">
      {describeInFlight(provider)}
      <ProviderBadge provider={provider} />
    </span>
  );

  return (
    <Card title={`Provider: ${name}`} extra={status}>
      {parked && (
        <Callout tone="pink">
          <div className="row spread">
            <strong>
              <NextProbe at={parked.wake_at} />
            </strong>
            <TryNow provider={name} />
          </div>
          <p>
            <Message text={parked.detail} />
          </p>
        </Callout>
      )}
      <Buckets buckets={buckets} />
      {models.map(([model, limits]) => (
        <ModelLimits key={model} name={model} model={limits} />
      ))}
      {!parked && buckets.length + models.length === 0 && <Empty title="No limit is configured or has been learnt" />}
    </Card>
  );
}

/** A probe is a job's own call, so none is sent while no job needs the provider. */
function NextProbe({ at }: { at: string }) {
  if (Date.parse(at) <= useDaemonTime()) return 'The next call is a probe';
  return (
    <>
      Next probe <When time={at} due />
    </>
  );
}

function ProviderBadge({ provider: { parked, models } }: { provider: Provider }) {
  if (parked) return <Badge status={parked.waiting_on} text="Parked" />;
  const isThrottled = Object.values(models).some(({ resume_at }) => resume_at !== null);
  return isThrottled ? <Badge status="rate_limit" text="Throttled" /> : <Badge status="succeeded" text="Open" />;
}

const ModelLimits = ({ name, model }: { name: string; model: Model }) => (
  <div className="stack tight">
    <div className="row spread small muted">
      <code className="clipped">{oneLine(name, 80)}</code>
      {model.resume_at && (
        <span>
          Calls resume <When time={model.resume_at} due />
        </span>
      )}
    </div>
    <Buckets buckets={model.buckets} />
    {notesOn(model).map((note) => (
      <p key={note} className="small muted">
        {note}
      </p>
    ))}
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
