import { normalizeScope } from '../../../src/jobs/scope/scope.ts';
import { linesIn } from '../model.ts';
import { type Check, haveSameItems, violationsOf } from './finding.ts';

export const checkFilesMatchConversation: Check<'calls'> = ({ calls }) => {
  const compared = calls.filter(({ written }) => written?.length);
  const workerOf = new Map(calls.map(({ number, worker }) => [number, worker]));
  const moved = compared.filter(
    ({ written, worker }) => workerOf.get(Number(written?.at(-1)?.split('@')[1])) !== worker,
  );
  return {
    summary: `${compared.length} calls compared with the files, ${moved.length} of them just after a move to another worker`,
    violations: calls.flatMap(({ number, task, outcome, written = [], found = [] }) =>
      violationsOf(
        written.join() !== found.join() &&
          `call ${number} of ${task} had written [${written.join()}], and found [${found.join()}]`,
        (outcome === 'rejected' || outcome === 'denied') && `call ${number} of ${task} was ${outcome}`,
      ),
    ),
  };
};

/** A commit must contain exactly the lines that its job's saved conversation says were written. */
export const checkLandedOnce: Check<'jobs' | 'commits'> = ({ jobs, commits }) => {
  const all = Object.entries(commits).flatMap(([branch, own]) => own.map((commit) => ({ ...commit, branch })));
  const landedJobs = jobs.filter(({ state, branch, parent_id }) => state === 'succeeded' && branch && !parent_id);
  const unexpected = all.filter(
    ({ jobId, branch }) => !landedJobs.some((job) => job.id === jobId && job.branch === branch),
  );
  const wrong = landedJobs.flatMap(({ id, result, scope }) => {
    const own = all.filter(({ jobId }) => jobId === id);
    const [commit] = own;
    if (!commit || own.length > 1) return [`${id} succeeded, and has ${own.length} commits`];
    return violationsOf(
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
    summary: `${all.length} commits for ${landedJobs.length} jobs that succeeded; ${unexpected.length} for ${unlanded.length} dead or cancelled`,
    violations: [
      ...wrong,
      ...unexpected.map(({ id, jobId }) => `${id} belongs to "${jobId}", which did not succeed on that branch`),
    ],
  };
};

export const checkRepositoryUntouched: Check = ({ untouched: { before, after } }) => ({
  summary: `the checkout, the index and the other branches are ${before === after ? 'unchanged' : 'changed'}`,
  violations: violationsOf(before !== after && `they were:\n${before}\nand are:\n${after}`),
});
