import { useQuery } from '@tanstack/react-query';
import { receiversQuery } from '../api/queries.ts';
import type { ReceiverView } from '../api/types.ts';
import { Snippet } from '../components/snippet.tsx';
import { useDaemonTime } from '../lib/clock.ts';
import { counted, whole } from '../lib/format.ts';
import { Badge } from '../ui/badge.tsx';
import { Callout } from '../ui/callout.tsx';
import { Card, Facts } from '../ui/card.tsx';
import { Heading } from '../ui/heading.tsx';
import { Load } from '../ui/load.tsx';
import { Message, Text } from '../ui/text.tsx';
import { When } from '../ui/time.tsx';

/** A retry that is further off than this comes only with a restart, as after a 410. */
const LONGEST_RETRY_MS = 24 * 3600_000;

export function NotificationsPage() {
  return (
    <>
      <Heading title="Notifications" subtitle="Where Sluice reports that work has ended or stopped" />
      <Load query={useQuery(receiversQuery)}>
        {({ items }) =>
          items.length > 0 ? items.map((receiver) => <Receiver key={receiver.name} {...receiver} />) : <HowToAdd />
        }
      </Load>
    </>
  );
}

function ReceiverBadge({ failure, last_delivered_at }: ReceiverView) {
  if (failure) return <Badge status="dead" text="Failing" />;
  return last_delivered_at ? (
    <Badge status="succeeded" text="Working" />
  ) : (
    <Badge status="queued" text="Nothing sent yet" />
  );
}

function Receiver(receiver: ReceiverView) {
  const { name, format, url_env, events, pending, deliveries, last_delivered_at, failure } = receiver;
  const facts = {
    Format: format,
    URL: (
      <>
        In <code>{url_env}</code>
      </>
    ),
    Events: events.join(', '),
    Pending: pending > 0 ? counted(pending, 'event') : 'None',
    Requests: `${whole(deliveries.delivered)} delivered, ${whole(deliveries.failed)} failed, ${whole(deliveries.dropped)} dropped`,
    'Last delivery': last_delivered_at ? <When time={last_delivered_at} /> : 'Never',
  };

  return (
    <Card title={name} extra={<ReceiverBadge {...receiver} />}>
      {failure && (
        <Callout tone="red">
          <div className="stack tight">
            <p>
              <strong>
                Its messages began to fail <When time={failure.since} />.
              </strong>{' '}
              <NextTry at={failure.retry_at} />
            </p>
            <Text text={failure.message} mono />
            <p>
              <Message text={fixFor(receiver)} />
            </p>
          </div>
        </Callout>
      )}
      <Facts of={facts} />
    </Card>
  );
}

function NextTry({ at }: { at: string | null }) {
  const now = useDaemonTime();
  if (at === null) return 'The last one was dropped, so that it does not hold up the others.';
  if (Date.parse(at) - now > LONGEST_RETRY_MS) return 'Its events are kept until Sluice restarts.';
  return (
    <>
      Its events are kept, and the next try is <When time={at} due />.
    </>
  );
}

/** Chooses the likely fix by the status with which notify/sender.ts starts the error. */
function fixFor({ failure, format, url_env, secret_env }: ReceiverView): string {
  const status = Number(/^HTTP (\d+)/.exec(failure?.message ?? '')?.[1]);
  const test = '`sluice doctor --notify` sends a test message.';
  if (status === 429 || status >= 500) return `The receiver is busy or down, and may recover by itself. ${test}`;
  const secret = secret_env ? `, and \`${secret_env}\` its secret` : '';
  const check = failure?.message.startsWith('No response')
    ? `Check that the receiver is running, and that this daemon can reach the URL in \`${url_env}\`.`
    : `Check that \`${url_env}\` holds a current URL for the format \`${format}\`${secret}.`;
  return `${check} Restart Sluice after a change. ${test}`;
}

const HowToAdd = () => (
  <Card title="No receivers">
    <p className="muted">
      Sluice can tell you when a batch ends or pauses, a provider parks or resumes, or a budget runs out.
    </p>
    <p>
      Add a receiver to <code>sluice.toml</code>. Its format is <code>slack</code>, <code>feishu</code>,{' '}
      <code>dingtalk</code>, <code>ntfy</code> or <code>webhook</code>.
    </p>
    <Snippet name="the receiver’s table" text={'[notify.team]\nformat = "slack"\nurl_env = "SLACK_URL"'} />
    <p>Put its URL in that variable, send a test message, and restart Sluice.</p>
    <Snippet name="the commands" text={'export SLACK_URL=YOUR_WEBHOOK_URL\nsluice doctor --notify'} />
  </Card>
);
