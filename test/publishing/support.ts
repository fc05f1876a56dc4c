import { expect } from 'vitest';
import { startInProcess } from '../support/daemon.ts';
import { simulateTasks, write } from '../support/tasks.ts';
import { tempDir } from '../support/temp.ts';
import { member } from '../workers/batch-support.ts';
import { FORGE_TOKEN } from './mock-forge.ts';

/** A job whose key is `key`, and whose `transform` does the work, so that it costs no model call. */
export const scripted = (key, transform, more = {}) => member(key, { transform, verify: 'true', ...more });

/** A job that writes its key to `path`. */
export const writing = (key, path, more = {}) => member(key, { prompt: `TASK:${key} writes ${path}`, ...more });

const publicationEnded = async (sluice, batch) =>
  (await sluice.when(batch, (it) => it.publication.state !== 'running')).publication;

export async function tryPublish(sluice, batch, request = {}) {
  await sluice.ok('POST', `/v1/batches/${batch.id}/publish`, request);
  return publicationEnded(sluice, batch);
}

export async function publish(sluice, batch, request) {
  const publication = await tryPublish(sluice, batch, request);
  expect(publication).toMatchObject({ state: 'done', error: null });
  return publication;
}

/** Starts a daemon with `forges`, whose agents do what `writing` says unless they have a script. */
export async function startPublishing(forges = {}, { scripts = {}, ...options } = {}) {
  const provider = await simulateTasks({
    others: [(call) => write(/ writes ([^\s"\\]+)/.exec(JSON.stringify(call.body))[1], `${call.task}\n`)],
    ...scripts,
  });
  const tables = Object.fromEntries(Object.entries(forges).map(([name, { table }]) => [name, table]));
  const config = { forges: tables, sandbox: { mode: 'off' }, ...options.config };
  const sluice = await startInProcess(provider, { ...options, config, env: { FORGE_TOKEN, ...options.env } });
  const finished = (batch) => sluice.when(batch, ({ state }) => state !== 'running');
  return Object.assign(sluice, {
    tryPublish: (batch, request) => tryPublish(sluice, batch, request),
    publish: (batch, request) => publish(sluice, batch, request),
    publicationEnded: (batch) => publicationEnded(sluice, batch),
    run: async (repo, fields) => finished(await sluice.batch({ repo: repo.path, branch: 'result', ...fields })),
    add: async (batch, ...jobs) => finished(await sluice.ok('POST', `/v1/batches/${batch.id}/jobs`, { jobs })),
  });
}

/** The files that each part changes, by its branch. */
export const filesByBranch = (repo, { parts }) =>
  Object.fromEntries(
    parts.map(({ branch }) => [branch, repo.git('diff', '--name-only', `main...${branch}`).trim().split('\n')]),
  );

export const tipsOf = (repo) => repo.git('for-each-ref', '--format=%(refname) %(objectname)');

/** Calls `change` with `branch` checked out, as a person would. */
export function onBranch(repo, branch, change) {
  repo.git('switch', '-q', branch);
  const result = change();
  repo.git('switch', '-q', 'main');
  return result;
}

/** Asserts that merging every part into main gives the files of the result branch. */
export function expectPartsToEqualResult(repo, { parts }) {
  const merged = tempDir();
  repo.git('worktree', 'add', '-q', '--detach', merged, 'main');
  for (const { branch } of parts) repo.git('-C', merged, 'merge', '-q', '--no-edit', branch);
  expect(repo.git('-C', merged, 'diff', '--stat', 'HEAD', 'result')).toBe('');
}
