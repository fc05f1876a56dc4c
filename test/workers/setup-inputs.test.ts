import { expect, test } from 'vitest';
import { use } from '../../src/simulator/script.ts';
import { startInProcess } from '../support/daemon.ts';
import { makeRepo } from '../support/repo.ts';
import { bash, simulateTasks } from '../support/tasks.ts';
import { barrier, crash, NO_SANDBOX } from './support.ts';

test('jobs, subagents and final_verify on several workers share one setup, after its first worker is killed', async () => {
  const copyLib = (task) => bash(`cat deps/lib > ${task}.txt; echo spoilt > deps/lib`);
  const provider = await simulateTasks({
    a: [copyLib('a')],
    b: [copyLib('b')],
    parent: [use('task', { description: 'Copy', prompt: 'TASK:child' })],
    child: [copyLib('parent')],
  });
  const sluice = await startInProcess(provider, { workers: 0, config: { ...NO_SANDBOX, max_spawn_depth: 1 } });
  const startWorker = () => sluice.worker({ SLUICE_DATA_DIR: sluice.dataDir });
  const repo = makeRepo({ '.gitignore': 'deps/\n', lock: 'v1\n', 'a.txt': '', 'b.txt': '', 'parent.txt': '' });
  const install = barrier();

  const doomed = await startWorker();
  const batch = await sluice.batch({
    repo: repo.path,
    defaults: { setup: `mkdir deps; ${install.command}; cp lock deps/lib`, setup_inputs: ['lock'] },
    for_each: { files: '*.txt', prompt: 'TASK:{{stem}}', scope: ['{{path}}'] },
    final_verify: 'cmp lock deps/lib',
  });
  await install.reached();
  await Promise.all([startWorker(), startWorker()]);
  await crash(sluice, doomed);
  await install.reached(2);
  install.open();

  const { branch } = await sluice.succeeded(batch);
  expect(repo.changed(branch).map((file) => repo.read(branch, file))).toEqual(['v1\n', 'v1\n', 'v1\n']);
  expect(install.arrivals()).toBe(2);
});
