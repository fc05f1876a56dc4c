import { expect, test } from 'vitest';
import { steps, use } from '../../src/simulator/script.ts';
import { simulate, startSluice } from '../support/daemon.ts';
import { makeRepo } from '../support/repo.ts';

test.each(['anthropic', 'openai-chat', 'openai-responses'])(
  'a job edits a repository and lands as one commit, over %s',
  async (api) => {
    const simulator = await simulate({
      script: steps(
        { thinking: 'Look first.', ...use('read_file', { path: 'notes.txt' }) },
        use('edit_file', { path: 'notes.txt', old_text: 'draft', new_text: 'final' }),
        use('bash', { command: 'git commit -qam "Mine" && git mv notes.txt done.txt' }),
      ),
    });
    const sluice = await startSluice(simulator, { provider: { api } });
    const repo = makeRepo({ 'notes.txt': 'draft\n' });

    const job = await sluice.succeeded(
      await sluice.job({ prompt: 'TASK:a', repo: repo.path, verify: 'grep -q final done.txt' }),
    );

    expect(job.result).toEqual({
      text: 'finished a',
      commit: repo.git('rev-parse', job.branch).trim(),
      files: ['done.txt', 'notes.txt'],
      diffstat: { files: 2, insertions: 1, deletions: 1 },
      flags: [],
    });
    expect(repo.read(job.branch, 'done.txt')).toBe('final\n');
    expect(repo.commitsOn(job.branch)).toBe(1);
    expect(repo.git('status', '--porcelain', '--branch')).toBe('## main\n');
    expect(job).toMatchObject({ turns: 4, usage: simulator.ledger().tokens, unconfirmed: { calls: 0 } });
    expect(simulator.ledger()).toMatchObject({ served: 4, rejected: 0 });
  },
);
