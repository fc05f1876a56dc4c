import './badge.css';
import type { Job } from '../api/types.ts';
import { waitInWords } from '../lib/format.ts';
import { STANDINGS, type Standing } from '../lib/tones.ts';

export const Badge = ({ standing, text }: { standing: Standing; text?: string }) => (
  <span className="badge dot" data-tone={STANDINGS[standing].tone}>
    {text ?? STANDINGS[standing].name}
  </span>
);

export const JobBadge = ({ job: { state, waiting_on } }: { job: Job }) =>
  waiting_on ? <Badge standing={waiting_on} text={waitInWords(waiting_on)} /> : <Badge standing={state} />;
