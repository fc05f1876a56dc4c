import type { JobSpec } from '../../jobs/submission.ts';
import { ValidationError } from '../../jobs/validation.ts';
import type { Member } from '../../store/jobs/members.ts';

/**
 * Returns the batch's job for each requested job, or undefined for a new one. Jobs match by key. An old job without a
 * key matches by its prompt, or by its position if no such job has been added, removed or moved. Throws
 * `ValidationError` where a guess could run a started job's task again as a new job.
 */
export function matchJobs(specs: JobSpec[], members: Member[]): (Member | undefined)[] {
  const byKey = new Map(members.flatMap((member) => (member.key === undefined ? [] : [[member.key, member]])));
  const matches = specs.map(({ key }) => (key === undefined ? undefined : byKey.get(key)));
  const keyless = members.filter(({ key }) => key === undefined).sort((a, b) => a.position - b.position);
  if (keyless.length === 0) return matches;

  // Each list is used from its end: first the jobs that are still listed, in order, and then the removed ones.
  const listed = keyless.filter(({ wasRemoved }) => !wasRemoved);
  const byPrompt = new Map<string, Member[]>();
  for (const member of [...listed, ...keyless.filter(({ wasRemoved }) => wasRemoved)].reverse()) {
    const others = byPrompt.get(member.spec.prompt);
    if (others) others.push(member);
    else byPrompt.set(member.spec.prompt, [member]);
  }
  const open = [...specs.keys()].filter((position) => !matches[position]);
  for (const position of open) matches[position] = byPrompt.get((specs[position] as JobSpec).prompt)?.pop();

  const candidates = open.filter((position) => matches[position] || specs[position]?.key === undefined);
  const isAligned =
    candidates.length === listed.length &&
    candidates.every((position, i) => [undefined, listed[i]].includes(matches[position]));
  if (isAligned) {
    for (const [i, position] of candidates.entries()) matches[position] = listed[i];
    return matches;
  }

  const matched = new Set(matches);
  const lost = listed.find((member) => member.hasStarted && !matched.has(member));
  if (!lost || open.every((position) => matches[position])) return matches;
  const detail = `${lost.id} has started and has no key, and its prompt is gone, so one of the new jobs may be an edit of it. First give the jobs keys in an update that changes no prompt`;
  throw new ValidationError([{ path: ['jobs'], detail }]);
}
