import { vi } from 'vitest';
import { createClient } from '../../src/client/client.ts';
import { readEnvironment } from '../../src/config/environment.ts';
import { startApiWithFakeWorker } from '../api/fake-worker.ts';
import { TOKEN } from '../support/daemon.ts';
import { tempDir } from '../support/temp.ts';

export const flag = (kind, path = 'a.test.js', detail = 'Look at this') => ({
  kind,
  path: kind === 'no_changes' ? null : path,
  detail,
});

export const changed = (more) => ({
  text: 'Done.',
  commit: 'c0ffee',
  files: ['a.js'],
  diffstat: { files: 1, insertions: 3, deletions: 2 },
  flags: [],
  ...more,
});
export const unchanged = (more) =>
  changed({ commit: null, files: [], diffstat: { files: 0, insertions: 0, deletions: 0 }, ...more });
/** As the first release stored it. */
export const OLD_RESULT = { text: 'Done.', commit: 'c0ffee', files: ['a.js'] };

/** Starts the API with a client. The test is the worker, and gives each job's result. */
export async function startResultsApi(config) {
  const api = await startApiWithFakeWorker({
    config: { defaults: { model: 'test-model', backoff_seconds: 0 }, ...config },
  });
  const client = createClient(readEnvironment({ SLUICE_URL: api.url, SLUICE_TOKEN: TOKEN }, tempDir()));
  const finish = (job, result) => api.end(job, { kind: 'done', result });

  return {
    ...api,
    client,
    finish,
    /** Submits a job for each key, and finishes those that have a result. */
    async batchOf(results, fields) {
      const { id, jobs } = await api.batch({
        jobs: Object.keys(results).map((key) => ({ key, prompt: 'Work' })),
        ...fields,
      });
      for (const job of jobs) if (results[job.key]) await finish(job, results[job.key]);
      return { id, jobs: Object.fromEntries(jobs.map((job) => [job.key, job])) };
    },
    /** Rejects a landed job, as `final_verify` or a revert does. */
    async reject(batchId, job, action, reason) {
      const landed = (await api.store.landings.ofBatch(batchId)).jobs.find(({ id }) => id === job.id);
      await api.store.landings.reject(landed, action, { reason, message: 'It broke the branch.', note: 'Fix it.' });
    },
    async metrics() {
      const text = await (await fetch(`${api.url}/metrics`)).text();
      const samples = [...text.matchAll(/^(sluice_.+) (\S+)$/gm)];
      return Object.fromEntries(samples.map(([, series, value]) => [series, Number(value)]));
    },
    /** Runs a command of the CLI in this process, and returns what it printed. */
    async printed(command, id, options = {}) {
      const log = vi.spyOn(console, 'log').mockImplementation(() => {});
      const progress = vi.spyOn(process.stdout, 'write').mockReturnValue(true);
      try {
        await command(client, id, options);
        return log.mock.calls.join('\n');
      } finally {
        log.mockRestore();
        progress.mockRestore();
      }
    },
    tool: async (tool, args) =>
      (await tool.call(args, { client, signal: new AbortController().signal, cwd: tempDir(), report() {} })).join('\n'),
  };
}
