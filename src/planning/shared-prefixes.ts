import { setImmediate } from 'node:timers/promises';
import {
  commonLength,
  type JobText,
  MAX_PREFIXES,
  MIN_PREFIX_LENGTH,
  openingOf,
  preambleOf,
  prefixLengthOf,
} from '../jobs/conversation/shared-prefix.ts';

/** Bounds the search's time. Each job that leaves a group's guide at a place of its own takes one level. */
const MAX_LEVELS = 64;
/** The search yields to the event loop after this many steps, so that a huge batch does not block other requests. */
const STEPS_PER_YIELD = 20_000;

interface Member {
  spec: JobText;
  text: string;
}

interface Prefix {
  length: number;
  /** How many jobs start with it. */
  jobs: number;
}

/** Jobs whose first `from` characters are equal, with the prefixes that they share with other jobs, shortest first. */
interface Group {
  members: Member[];
  from: number;
  prefixes: Prefix[];
}

/**
 * Sets each job's `shared_prefix_lengths`. It walks the radix tree of the jobs' texts, so each group of jobs with a
 * guide of its own gets its own prefix, and a job that is unlike the others does not shorten theirs.
 */
export async function markSharedPrefixes(jobs: { spec: JobText }[]): Promise<void> {
  // Copying common instructions for each job could take gigabytes, so the search skips all but their end.
  const first = jobs[0]?.spec;
  const common = first && jobs.every(({ spec }) => spec.instructions === first.instructions) ? preambleOf(first) : '';
  const commonEnd = common.slice(-MIN_PREFIX_LENGTH);
  const skipped = common.length - commonEnd.length;

  const members: Member[] = [];
  for (const { spec } of jobs) {
    spec.shared_prefix_lengths = [];
    const text = common ? commonEnd + spec.prompt : openingOf(spec);
    if (text.length > MIN_PREFIX_LENGTH) members.push({ spec, text });
  }

  const pending: Group[] = [{ members, from: 0, prefixes: [] }];
  let steps = 0;
  for (let group = pending.pop(); group; group = pending.pop()) {
    if (group.members.length > 1 && group.prefixes.length < MAX_LEVELS) {
      for (const subgroup of split(group)) pending.push(subgroup);
    } else {
      const lengths = bestOf(group.prefixes).map((length) => skipped + length);
      for (const { spec } of group.members) spec.shared_prefix_lengths = lengths;
    }
    steps += group.members.length;
    if (steps < STEPS_PER_YIELD) continue;
    steps = 0;
    await setImmediate();
  }
}

/** Splits a group by the first character in which its texts differ. A text that ends there is a group by itself. */
function split({ members, from, prefixes: inherited }: Group): Group[] {
  const texts = members.map(({ text }) => text);
  const shared = commonLength(texts, from);
  const prefixes = [...inherited, { length: prefixLengthOf(texts[0] ?? '', shared), jobs: members.length }];
  const subgroups = new Map<string | Member, Group>();
  for (const member of members) {
    const next = member.text[shared] ?? member;
    const subgroup = subgroups.get(next) ?? { members: [], from: shared + 1, prefixes };
    subgroups.set(next, subgroup);
    subgroup.members.push(member);
  }
  return [...subgroups.values()];
}

/** The characters that one job saves with these prefixes, if all the jobs that share a part split the cost of writing it. */
const savingOf = (prefixes: Prefix[]): number =>
  prefixes.reduce((sum, { length, jobs }, i) => sum + (length - (prefixes[i - 1]?.length ?? 0)) * (1 - 1 / jobs), 0);

/** The lengths of the prefixes that save the most, in ascending order. */
function bestOf(prefixes: Prefix[]): number[] {
  const candidates = prefixes.filter(({ length }, i) => length > (prefixes[i - 1]?.length ?? 0));
  let chosen: Prefix[] = [];
  for (let round = 0; round < MAX_PREFIXES; round++) {
    const choices = candidates.map((added) =>
      candidates.filter((prefix) => prefix === added || chosen.includes(prefix)),
    );
    chosen = choices.reduce((best, choice) => (savingOf(choice) > savingOf(best) ? choice : best), chosen);
  }
  return chosen.map(({ length }) => length);
}
