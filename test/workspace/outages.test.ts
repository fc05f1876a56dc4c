import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { describesOutage, isUnreachable } from '../../src/workspace/errors.ts';
import { Remote } from '../../src/workspace/git/remote.ts';
import { makeRepo } from '../support/repo.ts';
import { tempDir } from '../support/temp.ts';
import { until } from '../support/until.ts';
import { barrier } from '../workers/support.ts';
import { BRANCH, neverAborted, project, propose, serve, targetIn, write } from './harness.ts';
import { behindProxy } from './outage-proxy.ts';

const remoteAt = (repo: string) => new Remote(repo, { PATH: process.env.PATH });
const errorAt = (repo: string) =>
  remoteAt(repo)
    .tip(BRANCH)
    .catch((error) => error);

test('tells a repository that is away from one that refuses, by what git prints', async () => {
  const missing = join(tempDir(), 'missing');
  const daemon = await serve(missing);
  const proxy = await behindProxy(daemon);
  const [overGit, overHttp] = [proxy.url, proxy.url.replace('git:', 'http:')];
  const errors = [
    await errorAt(missing),
    await errorAt(tempDir()),
    await errorAt(`file://${missing}`),
    await errorAt(daemon),
  ];
  for (const status of [404, 429, 500, 503]) errors.push((proxy.answer(status), await errorAt(overHttp)));
  const refusals = [];
  for (const status of [400, 401, 403]) refusals.push((proxy.answer(status), await errorAt(overHttp)));
  for (const fail of [proxy.drop, proxy.refuse]) {
    await fail();
    errors.push(await errorAt(overGit), await errorAt(overHttp));
  }

  expect(errors.filter((error) => !isUnreachable(error))).toEqual([]);
  expect(refusals.filter((error) => !error || isUnreachable(error))).toEqual([]);
});

test('a recorded commit is refused once the credentials are, and is in doubt while the server fails', async () => {
  const { repo, here, target, workspace } = await project();
  write(workspace.root, { a: 'a' });
  const proposal = await propose(workspace);
  const proxy = await behindProxy(await serve(repo.path));
  const push = () => here.push({ ...target, repo: proxy.url.replace('git:', 'http:') }, proposal);

  proxy.answer(502);
  expect(await push()).toMatchObject({ kind: 'unknown' });
  proxy.answer(401);
  expect(await push()).toMatchObject({ kind: 'refused' });
});

/** Serves a repository over HTTP, as a proxy would that answers every upload with `status`. */
async function refusingUploads(path: string, status: number) {
  const server = createServer((request, response) => {
    const service = /git-(upload|receive)-pack/.exec(request.url)[0];
    const isListing = request.method === 'GET';
    if (!isListing && service === 'git-receive-pack') return void response.writeHead(status).end();
    response.setHeader('content-type', `application/x-${service}-${isListing ? 'advertisement' : 'result'}`);
    if (isListing) response.write(`00${(service.length + 15).toString(16)}# service=${service}\n0000`);
    const git = spawn('git', [service.slice(4), '--stateless-rpc', ...(isListing ? ['--advertise-refs'] : []), path]);
    if (!isListing) request.pipe(git.stdin);
    git.stdout.pipe(response);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return `http://127.0.0.1:${server.address().port}/repo`;
}

test('a push that is too large is refused, so that it does not block its branch', async () => {
  const { repo, here, target, workspace } = await project();
  write(workspace.root, { a: 'a' });
  const proposal = await propose(workspace);
  const pushWith = async (status) => here.push({ ...target, repo: await refusingUploads(repo.path, status) }, proposal);

  expect(await pushWith(413)).toEqual({ kind: 'refused', message: expect.stringContaining('413') });
  expect(await pushWith(429)).toEqual({ kind: 'unknown', message: expect.stringContaining('429') });
});

const SSH_FAILED = '\nfatal: Could not read from remote repository.';

test.each([
  [true, "fatal: unable to access 'https://host/a/': Could not resolve host: host"],
  [true, 'fatal: unable to look up host (port 9418) (Temporary failure in name resolution)'],
  [true, `ssh: connect to host host port 22: Network is unreachable${SSH_FAILED}`],
  [false, `git@host: Permission denied (publickey).${SSH_FAILED}`],
  [false, `Host key verification failed.${SSH_FAILED}`],
  [false, `ERROR: Write access to repository not granted.${SSH_FAILED}`],
  [false, `remote: You are not allowed to download code from this project.${SSH_FAILED}`],
  [false, `Received disconnect from host port 22:2: Too many authentication failures${SSH_FAILED}`],
  [false, `Unable to negotiate with host port 22: no matching host key type found.${SSH_FAILED}`],
  [false, 'remote: fatal: pack exceeds maximum allowed size\nfatal: the remote end hung up unexpectedly'],
  [false, 'fatal: write error: No space left on device\nfatal: early EOF'],
])('is %s for %j', (isOutage, message) => {
  expect(describesOutage(message)).toBe(isOutage);
});

test('a fetch or a push ends if the server never answers, but not if the server is only slow', async () => {
  const repo = makeRepo();
  const { base_commit } = targetIn(repo);
  const [gitDir, empty] = [join(repo.path, '.git'), join(makeRepo({ other: '' }).path, '.git')];
  const proxy = await behindProxy(await serve(repo.path));
  const remote = remoteAt(proxy.url);
  const timers = vi.spyOn(globalThis, 'setTimeout');
  onTestFinished(() => timers.mockRestore());
  const passTwentySeconds = () => timers.mock.calls.splice(0).forEach(([fire, ms]) => ms === 20_000 && fire());

  proxy.hang();
  const hung = [remote.fetch(empty, [base_commit], neverAborted), remote.push(gitDir, BRANCH, undefined, base_commit)];
  await until('both connections', () => proxy.connections() === 2);
  passTwentySeconds();
  for (const { errorText } of await Promise.all(hung)) expect(describesOutage(errorText)).toBe(true);

  await proxy.resume();
  const hook = barrier();
  writeFileSync(join(gitDir, 'hooks/pre-receive'), `#!/bin/sh\n${hook.command}\nsleep 0.1`, { mode: 0o755 });
  const slow = remote.push(gitDir, BRANCH, undefined, base_commit);
  await hook.reached();
  passTwentySeconds();
  hook.open();
  expect((await slow).code).toBe(0);
});
