/** The fields of a batch's job whose key and task are `name`. */
export const member = (name, more = {}) => ({ key: name, prompt: `TASK:${name}`, ...more });

export const byKey = async (sluice, batch) =>
  Object.fromEntries((await sluice.jobsOf(batch)).map((job) => [job.key, job]));

/** Waits for a batch on `repo` to end, and returns it with its jobs by key and what it left on its branch. */
export async function outcomeOf(sluice, repo, submitted) {
  const batch = await sluice.ended(submitted);
  const exists = repo.git('branch', '--list', batch.branch) !== '';
  const files = (exists ? repo.changed(batch.branch) : []).map((file) => [file, repo.read(batch.branch, file)]);
  return { batch, jobs: await byKey(sluice, batch), files: Object.fromEntries(files) };
}

export const runBatch = async (sluice, repo, fields) =>
  outcomeOf(sluice, repo, await sluice.batch({ repo: repo.path, ...fields }));

export const diffOf = (sluice, { id }) => sluice.ok('GET', `/v1/jobs/${id}/diff`);

export const DONE = { text: 'Done.' };
