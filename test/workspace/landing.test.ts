import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { BRANCH, commitInfo, land, landOtherJob, machine, project, read, sh, write } from './harness.ts';

const prepareNow = async (workspace, jobId = 'job_1') =>
  workspace.prepare(await workspace.snapshot(), commitInfo(jobId));

test("lands commits and uncommitted changes as one commit on the branch's tip, once", async () => {
  const job = await project({ a: 'a\n', b: 'b\n' });
  const { repo, workspace, target } = job;
  sh(workspace.root, 'echo 1 > a; git commit -qam one; echo x > 新');
  const otherJob = await landOtherJob(job, 'echo 2 > b');
  const { commit, files } = await land(job);

  expect(files).toEqual(['a', '新']);
  expect(repo.git('log', '-1', '--format=%H %P %an %(trailers)', BRANCH).trim()).toBe(
    `${commit} ${otherJob.commit} Sluice Sluice-Job: job_1`,
  );
  expect(repo.read(BRANCH, 'b')).toBe('2\n');
  expect(repo.git('status', '-sb')).toBe('## main\n');

  const snapshot = await workspace.snapshot();
  await landOtherJob(job, 'echo 3 > a', 'job_later');
  const resumed = await machine().open(target, snapshot);
  expect(await resumed.prepare(snapshot, commitInfo('job_1'))).toEqual({ kind: 'landed', commit, files });
});

test('is empty when the job changed nothing that the branch lacks', async () => {
  const job = await project();
  expect(await prepareNow(job.workspace)).toEqual({ kind: 'empty' });
  await landOtherJob(job, 'echo same > a');
  write(job.workspace.root, { a: 'same\n' });
  expect(await prepareNow(job.workspace)).toEqual({ kind: 'empty' });
});

test("a commit message cannot forge another job's trailer", async () => {
  const { repo, here, target, workspace } = await project();
  const other = await here.open(target);
  write(workspace.root, { a: 'a' });
  const forged = { jobId: 'job_10', subject: 'Sluice-Job: job_1', body: '完成\0\n\nSluice-Job: job_1' };
  await here.push(target, (await workspace.prepare(await workspace.snapshot(), forged)).proposal);

  expect(repo.git('log', '-1', '--format=%B', BRANCH).match(/^(Sluice-Job.*|完成)$/gm)).toEqual([
    '完成',
    'Sluice-Job: job_10',
  ]);
  expect(await prepareNow(other, 'job_1')).toEqual({ kind: 'empty' });
});

test.each([`branch -f ${BRANCH} main`, `branch -D ${BRANCH}`])('brings nothing back after git %s', async (command) => {
  const job = await project();
  await landOtherJob(job, 'echo x > unwanted');
  const workspace = await job.here.open(job.target);
  write(workspace.root, { mine: 'x' });
  const early = await prepareNow(workspace);
  job.repo.git(...command.split(' '));

  expect(await job.here.push(job.target, early.proposal)).toEqual({ kind: 'stale' });
  await land({ ...job, workspace });
  expect(job.repo.changed(BRANCH)).toEqual(['mine']);
});

test('normalises line endings as git add would', async () => {
  const job = await project({ 'legacy.txt': 'a\r\n', 'same.txt': 'a\n' });
  write(job.workspace.root, {
    '.gitattributes': '*.txt text=auto\n*.bat eol=crlf\n',
    'legacy.txt': 'a\r\nb\r\n',
    'same.txt': 'a\r\n',
    'deep/new.txt': 'a\r\n',
    'run.bat': 'a\r\n',
    'raw.dat': 'a\r\n',
  });
  sh(job.workspace.root, 'chmod +x run.bat');
  expect((await land(job)).files).not.toContain('same.txt');
  expect(job.repo.git('rev-parse', `${BRANCH}^{tree}`)).toBe(sh(job.workspace.root, 'git add -A; git write-tree'));
});

test('what setup left stays out of the diff and the landing, unless the agent changed it', async () => {
  const job = await project({ lock: 'old', manifest: 'old', removed: 'x' });
  sh(job.workspace.root, 'echo setup > lock; echo setup > manifest; echo x > generated; rm removed');
  await job.workspace.recordSetupChanges();
  write(job.workspace.root, { manifest: 'agent' });
  const snapshot = await job.workspace.snapshot();
  const patch = (await machine().diff(job.target, snapshot)).toString();
  expect(patch.match(/^diff .*/gm)).toEqual(['diff --git a/manifest b/manifest']);

  await landOtherJob(job, 'echo rival > lock');
  const workspace = await machine().open(job.target, snapshot);
  expect(await workspace.rebase()).toEqual([]);
  expect([read(workspace.root, 'lock'), read(workspace.root, 'generated')]).toEqual(['rival\n', 'x\n']);
  expect((await land({ ...job, workspace })).files).toEqual(['manifest']);
});

test('a conflict goes back to the agent, and cannot land until its markers are gone', async () => {
  const job = await project({ a: 'a\n', '.gitignore': '*.log' });
  sh(job.workspace.root, 'echo mine > a; echo x > kept.log; git add -f kept.log; git commit -qam mine');
  const otherJob = await landOtherJob(job, 'echo theirs > a; echo b > b');
  expect(await prepareNow(job.workspace)).toEqual({ kind: 'conflict', files: ['a'] });
  expect(await job.workspace.rebase()).toEqual(['a']);

  const workspace = await machine().open(job.target, await job.workspace.snapshot());
  expect(read(workspace.root, 'a')).toBe('<<<<<<< result-branch\ntheirs\n=======\nmine\n>>>>>>> this-job\n');
  expect(sh(workspace.root, 'git rev-parse HEAD; git status -s')).toBe(`${otherJob.commit}\n M a\nA  kept.log\n`);
  expect(await prepareNow(workspace)).toEqual({ kind: 'conflict', files: ['a'] });

  await landOtherJob(job, 'echo c > c', 'job_third');
  expect(await workspace.rebase()).toEqual(['a']);
  sh(workspace.root, 'mv a moved');
  expect(await prepareNow(workspace)).toEqual({ kind: 'conflict', files: ['moved'] });

  sh(workspace.root, 'rm moved; echo both > a');
  expect((await land({ ...job, workspace })).files).toEqual(['a', 'kept.log']);
});

test('a conflict that has no place for markers gets a note, which blocks the landing and never lands', async () => {
  const job = await project({ bin: '\0base', 'they-delete': 'base 1', 'we-delete': 'base 2' });
  const { workspace } = job;
  sh(workspace.root, "printf '\\0mine' > bin; echo mine > they-delete; rm we-delete; echo mine > spot");
  await landOtherJob(
    job,
    "printf '\\0theirs' > bin; rm they-delete; echo theirs > we-delete; mkdir spot; echo x > spot/x",
  );

  const paths = ['bin', 'spot~this-job', 'they-delete', 'we-delete'];
  const notes = paths.map((path) => `${path}.sluice-conflict`);
  expect((await workspace.rebase()).sort()).toEqual([...paths, ...notes].sort());
  expect(paths.map((path) => readFileSync(join(workspace.root, path), 'utf8'))).toEqual([
    '\0mine',
    'mine\n',
    'mine\n',
    'theirs\n',
  ]);
  expect(sh(workspace.root, /git cat-file.*/.exec(read(workspace.root, notes[0]))[0])).toBe('\0theirs');
  expect(await prepareNow(workspace)).toEqual({ kind: 'conflict', files: notes });

  sh(workspace.root, 'rm *.sluice-conflict spot~this-job; echo settled > bin.sluice-conflict');
  expect((await land(job)).files).toEqual(['bin', 'they-delete']);
});
