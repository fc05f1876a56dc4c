import { normalizeScope } from '../../../src/jobs/scope/scope.ts';
import { linesIn } from '../model.ts';
import { broken, type Check, haveSameItems } from './finding.ts';

export const resumedTogether: Check<'calls'> = ({ calls }) => {
  const compared = calls.filter(({ written }) => written?.length);
  const workerOf = new Map(calls.map(({ number, worker }) => [number, worker]));
  const moved = compared.filter(
    ({ written, worker }) => workerOf.get(Number(written?.at(-1)?.split('@')[1])) !== worker,
  );
  return {
    figure: `${compared.length} calls compared with the files, ${moved.length} of them just after a move to another worker`,
    breaches: calls.flatMap(({ number, task, outcome, written = [], found = [] }) =>
      broken(
        written.join() !== found.join() &&
          `call ${number} of ${task} had written [${written.join()}], and found [${found.join()}]`,
        (outcome === 'rejected' || outcome === 'denied') && `call ${number} of ${task} was ${outcome}`,
      ),
    ),
  };
};

/** A commit must hold just the lines that its job's own conversation, the one that was saved, says it wrote. */
export const landedOnce: Check<'jobs' | 'commits'> = ({ jobs, commits }) => {
  const all = Object.entries(commits).flatMap(([branch, own]) => own.map((commit) => ({ ...commit, branch })));
  const landers = jobs.filter(({ state, branch, parent_id }) => state === 'succeeded' && branch && !parent_id);
  const strangers = all.filter(
    ({ jobId, branch }) => !landers.some((job) => job.id === jobId && job.branch === branch),
  );
  const wrong = landers.flatMap(({ id, result, scope }) => {
    const own = all.filter(({ jobId }) => jobId === id);
    const [commit] = own;
    if (!commit || own.length > 1) return [`${id} succeeded, and has ${own.length} commits`];
    return broken(
      commit.id !== result?.commit && `${id} names ${result?.commit}, and landed as ${commit.id}`,
      !haveSameItems(commit.added, linesIn(result?.text ?? '')) &&
        `${id} said "${result?.text}", and landed [${commit.added.join()}]`,
      commit.removed.length > 0 && `${id} dropped [${commit.removed.join()}]`,
      ...commit.files.map(
        (file) => !normalizeScope(scope ?? []).write.includes(file) && `${id} changed ${file}, outside its scope`,
      ),
    );
  });
  const unlanded = jobs.filter(({ state, branch }) => branch && (state === 'dead' || state === 'cancelled'));
  return {
    figure: `${all.length} commits for ${landers.length} jobs that succeeded; ${strangers.length} for ${unlanded.length} dead or cancelled`,
    breaches: [
      ...wrong,
      ...strangers.map(({ id, jobId }) => `${id} is of "${jobId}", which did not succeed on that branch`),
    ],
  };
};

export const restUntouched: Check = ({ untouched: { before, after } }) => ({
  figure: `the checkout, the index and the other branches are ${before === after ? 'as they were' : 'changed'}`,
  breaches: broken(before !== after && `they were:\n${before}\nand are:\n${after}`),
});
