import { Link } from 'wouter';
import { formatDiffstat, formatEscalation } from '../../../src/client/summaries.ts';
import type { Job, JobError } from '../../api/types.ts';
import { counted, formatCost, label, oneLine } from '../../lib/format.ts';
import { Callout } from '../../ui/callout.tsx';
import { Card, Facts } from '../../ui/card.tsx';
import { Text } from '../../ui/text.tsx';
import { When } from '../../ui/time.tsx';
import { Flags, ResultCards } from './result.tsx';

const ERRORS_SHOWN = 20;

export function Aside({ job }: { job: Job }) {
  const { progress, errors } = job;
  return (
    <aside className="stack small">
      <Flags {...job} />
      <ResultCards job={job} />
      {errors.length > 0 && <Errors errors={errors} />}
      {progress && <Progress {...progress} />}
      <Details {...job} escalation={formatEscalation(job)} />
    </aside>
  );
}

const Progress = ({ completed_steps, next_action, blocker }: NonNullable<Job['progress']>) => (
  <Card title="Progress note">
    {completed_steps.length > 0 && <Text text={completed_steps.map((step) => `✓ ${step}`).join('\n')} />}
    <Text text={`Next: ${next_action}`} />
    {blocker && (
      <Callout tone="amber">
        <Text text={`Blocked: ${blocker}`} />
      </Callout>
    )}
  </Card>
);

function Errors({ errors }: { errors: JobError[] }) {
  const latest = errors.slice(-ERRORS_SHOWN).reverse();
  return (
    <Card title="Errors" extra={errors.length > ERRORS_SHOWN && `The last ${ERRORS_SHOWN} of ${errors.length}`}>
      <ol className="stack">
        {latest.map(({ reason, message, at }, index) => (
          <li key={errors.length - index}>
            <p className="row spread muted">
              <strong className="dot" data-tone="red">
                {label(reason)}
              </strong>
              <When time={at} />
            </p>
            <Text text={message} mono />
          </li>
        ))}
      </ol>
    </Card>
  );
}

const line = (text: string | null | undefined) => text && oneLine(text, 300);
const code = (text: string | undefined) => text && <Text text={text} mono />;

const Details = ({
  id,
  agent,
  provider,
  model,
  effort,
  temperature,
  service_tier,
  repo,
  branch,
  result,
  setup,
  setup_inputs,
  verify,
  stage,
  review_usage,
  usage_with_children,
  escalation,
}: Job & { escalation: string | undefined }) => (
  <Card title="Details">
    <Facts
      of={{
        Agent: line(agent),
        Model: line(`${provider}/${model}`),
        Effort: effort,
        'Escalated to': escalation,
        // A string, because `Facts` would omit the number 0.
        Temperature: temperature?.toString(),
        'Service tier': service_tier,
        Stage: stage,
        Repository: line(repo) ?? 'None: a scratch folder',
        Branch: line(branch),
        Commit: result?.commit && `${result.commit.slice(0, 12)}, with ${counted(result.files.length, 'file')}`,
        Changes: result?.diffstat && formatDiffstat(result.diffstat),
        'Done by': result?.by_transform && 'Its transform, without the agent',
        Flags: result && !result.flags && 'Not checked: an older release ran the job',
        'Review cost': review_usage && formatCost(review_usage, 'unknown'),
        Setup: code(setup),
        'Setup inputs': code(setup_inputs?.join('\n')),
        Verify: code(verify),
        Subagents: usage_with_children && <Link href={`/jobs?parent_id=${id}`}>List them</Link>,
      }}
    />
  </Card>
);
