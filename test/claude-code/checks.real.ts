import { expect, test } from 'vitest';
import { makeRepo } from '../support/repo.ts';
import { simulateTasks } from '../support/tasks.ts';
import { create, run, startWithClaude } from './support.ts';

test('the ignored files that Claude Code writes are flagged', async () => {
  const sluice = await startWithClaude(await simulateTasks({ a: [run('echo a > a.o'), create('b.o', 'b')] }));
  const job = await sluice.job({ prompt: 'TASK:a', repo: makeRepo({ '.gitignore': '*.o\n' }).path });

  expect((await sluice.succeeded(job)).result.flags).toMatchObject([
    { kind: 'ignored_file_written', path: 'a.o' },
    { kind: 'ignored_file_written', path: 'b.o' },
  ]);
});
