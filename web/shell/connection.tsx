import { useIsMutating, useQuery } from '@tanstack/react-query';
import { connection } from '../api/events.ts';
import { NOT_ANSWERING } from '../api/http.ts';
import { isSilent } from '../api/liveness.ts';
import { overviewQuery } from '../api/queries.ts';
import { dateTime } from '../lib/format.ts';
import { useSignal } from '../lib/signal.ts';
import { STILL_WAITING } from '../ui/action.tsx';
import { Callout } from '../ui/callout.tsx';
import { Message } from '../ui/text.tsx';

const STYLES = {
  connecting: { tone: 'grey', text: 'Connecting' },
  live: { tone: 'green', text: 'Live' },
  lost: { tone: 'red', text: 'Reconnecting' },
};

/** Why the page cannot be kept up to date, if it cannot. */
function useOutage(): string | undefined {
  const { failureReason } = useQuery(overviewQuery);
  return useSignal(isSilent) ? NOT_ANSWERING : failureReason?.message;
}

export function ConnectionStatus() {
  const stream = useSignal(connection);
  const { tone, text } = STYLES[useOutage() ? 'lost' : stream];
  return (
    <span className="connection dot clipped" role="status" data-tone={tone}>
      {text}
    </span>
  );
}

export function OutageAlert() {
  const outage = useOutage();
  const { data: overview } = useQuery(overviewQuery);
  const isActing = useIsMutating() > 0;
  if (!outage) return null;
  return (
    <div className="outage">
      <Callout tone="red" role="alert">
        <Message text={outage} /> This page {overview && `is as of ${dateTime(overview.at)}, and `}will update
        automatically. {isActing && STILL_WAITING}
      </Callout>
    </div>
  );
}
