import { expect, test } from 'vitest';
import { commitInfo, contentsOf, land, landOtherJob, machine, project, read, sh, write } from './harness.ts';

async function childOf({ here, target }, base, script: string) {
  const child = await here.open(target, base);
  sh(child.root, script);
  return child.snapshot();
}

test("merges each child's own changes into the parent's files", async () => {
  const job = await project({ list: '1\n2\n3\n4\n5\n', gone: 'x', '.gitignore': '*.log' });
  const { target, workspace } = job;
  write(workspace.root, { plan: 'parent' });
  const base = await workspace.snapshot();

  const first = await machine().open(target, base);
  write(first.root, { generated: 'setup' });
  await first.recordSetupChanges();
  sh(first.root, 'sed -i s/1/one/ list; rm gone; echo x > kept.log; git add -f kept.log');
  const { snapshot, undone } = await first.enforceScope((path) => path !== 'plan');
  expect(undone).toEqual([]);
  expect(await first.filesChanged(snapshot, base)).toEqual(['gone', 'kept.log', 'list']);

  expect(await workspace.mergeChild(base, snapshot)).toEqual([]);
  expect(await workspace.mergeChild(base, await childOf(job, base, 'sed -i s/5/five/ list'))).toEqual([]);
  expect(read(workspace.root, 'list')).toBe('one\n2\n3\n4\nfive\n');
  expect((await land(job)).files).toEqual(['gone', 'kept.log', 'list', 'plan']);
});

test('a conflict between children keeps both versions, and nothing lands until it is resolved', async () => {
  const job = { here: machine(), target: undefined };
  const parent = await job.here.open();
  const writing = (word: string) => childOf(job, undefined, `echo ${word} > text; printf '\\0${word}' > bin`);
  expect(await parent.mergeChild(undefined, await writing('first'))).toEqual([]);
  const files = await parent.mergeChild(undefined, await writing('second'));

  expect(files).toEqual(['bin', 'bin.sluice-conflict', 'bin.other.sluice-conflict', 'text']);
  expect(contentsOf(parent.root)).toEqual({
    text: 'file <<<<<<< result-branch\nsecond\n=======\nfirst\n>>>>>>> this-job\n',
    bin: 'file \0first',
    'bin.other.sluice-conflict': 'file \0second',
    'bin.sluice-conflict': expect.stringContaining('in bin.other.sluice-conflict'),
  });
  const prepare = async () => parent.prepare(await parent.snapshot(), commitInfo('job_1'));
  expect(await prepare()).toEqual({ kind: 'conflict', files: ['text', 'bin.sluice-conflict'] });
  sh(parent.root, 'echo both > text; rm bin.sluice-conflict');
  expect((await prepare()).proposal.files).toEqual(['bin', 'text']);
});

test('what a rebase brought in does not count as changed by the job', async () => {
  const job = await project();
  write(job.workspace.root, { early: 'x' });
  const earlier = await job.workspace.snapshot();
  await landOtherJob(job, 'echo x > theirs');
  await job.workspace.rebase();
  write(job.workspace.root, { late: 'x' });
  expect(await job.workspace.filesChanged(await job.workspace.snapshot(), earlier)).toEqual(['late']);
});
