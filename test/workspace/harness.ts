import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { lstatSync, mkdirSync, readdirSync, readFileSync, readlinkSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { dirname, join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { createWorkspaces } from '../../src/workspace/workspaces.ts';
import { makeRepo } from '../support/repo.ts';
import { tempDir } from '../support/temp.ts';

export const BRANCH = 'sluice/result';
export const neverAborted = new AbortController().signal;

/** Workspaces on a data directory of their own, as another machine would have. */
export function machine({ dir = tempDir(), env = {}, maxSnapshotBytes = 2 ** 24 } = {}) {
  const workspaces = createWorkspaces({ dir, env: { PATH: process.env.PATH, ...env }, maxSnapshotBytes });
  const open = async (target?, snapshot?) => {
    const workspace = await workspaces.open(target, snapshot, neverAborted);
    onTestFinished(() => workspace.close());
    return workspace;
  };
  return { ...workspaces, dir, open };
}

/** What `resolve` gives for a repository from `makeRepo`, without the processes that it starts. */
export const targetIn = ({ path }) => ({
  repo: path,
  base_commit: read(path, '.git/refs/heads/main').trim(),
  branch: BRANCH,
});

export async function project(files?, options?) {
  const repo = makeRepo(files);
  const here = machine(options);
  const target = targetIn(repo);
  return { repo, here, target, workspace: await here.open(target) };
}

/** Serves a repository over git://, with one `git daemon` for each connection. */
export async function serve(path: string, { pushes = true } = {}) {
  const args = ['daemon', '--inetd', '--export-all', '--log-destination=none'];
  if (pushes) args.push('--enable=receive-pack');
  const server = createServer({ pauseOnConnect: true }, (socket) => {
    spawn('git', args, { stdio: [socket, socket, 'ignore'] }).on('spawn', () => socket.destroy());
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return `git://127.0.0.1:${server.address().port}${path}`;
}

export function sh(cwd: string, script: string) {
  return execFileSync('sh', ['-ec', script], { cwd, env: { PATH: process.env.PATH }, encoding: 'utf8', stdio: 'pipe' });
}

export function write(root: string, files: Record<string, string | Uint8Array>) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), content);
  }
}

export const read = (root: string, name: string) => readFileSync(join(root, name), 'utf8');

/** Everything in a folder but `.git`, byte for byte. */
export function contentsOf(root: string, folder = ''): Record<string, string> {
  const at = (path: string) => Buffer.concat([Buffer.from(`${root}/`), Buffer.from(path, 'latin1')]);
  const found = {};
  for (const name of readdirSync(at(folder), 'latin1').filter((name) => name !== '.git')) {
    const path = folder + name;
    const stats = lstatSync(at(path));
    if (stats.isDirectory()) Object.assign(found, { [path]: 'folder' }, contentsOf(root, `${path}/`));
    else if (stats.isSymbolicLink()) found[path] = `link ${readlinkSync(at(path), 'latin1')}`;
    else found[path] = `${stats.mode & 0o100 ? 'program' : 'file'} ${readFileSync(at(path), 'latin1')}`;
  }
  return found;
}

export const commitInfo = (jobId: string) => ({ jobId, subject: `Do ${jobId}`, body: '' });

export async function propose(workspace, jobId = 'job_1') {
  const prepared = await workspace.prepare(await workspace.snapshot(), commitInfo(jobId));
  expect(prepared).toMatchObject({ kind: 'ready' });
  return prepared.proposal;
}

export async function land({ here, target, workspace }, jobId = 'job_1') {
  const proposal = await propose(workspace, jobId);
  expect(await here.push(target, proposal)).toEqual({ kind: 'landed' });
  return proposal;
}

/** Lands what `script` does as another job. */
export async function landOtherJob({ here, target }, script: string, jobId = 'job_rival') {
  const workspace = await here.open(target);
  sh(workspace.root, script);
  return land({ here, target, workspace }, jobId);
}
