import './badge.css';
import type { Job } from '../api/types.ts';
import { waitLabel } from '../lib/format.ts';
import { STATUS_STYLES, type Status } from '../lib/status-styles.ts';

export const Badge = ({ status, text }: { status: Status; text?: string }) => (
  <span className="badge dot" data-tone={STATUS_STYLES[status].tone}>
    {text ?? STATUS_STYLES[status].name}
  </span>
);

export const JobBadge = ({ job: { state, waiting_on } }: { job: Job }) =>
  waiting_on ? <Badge status={waiting_on} text={waitLabel(waiting_on)} /> : <Badge status={state} />;
