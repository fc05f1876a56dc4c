import { execFileSync } from 'node:child_process';
import { chownSync, copyFileSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { freePort, startProcess } from '../support/processes.ts';
import { until } from '../support/until.ts';
import { gitea } from './install.ts';

/** Gitea refuses to run as root, so root runs it as `nobody`. */
const NOBODY = 65534;
const PASSWORD = 'made-up-password-1';

/** A real Gitea on loopback, with SQLite, for as long as the current test lasts. */
export async function startGitea() {
  const isRoot = process.getuid() === 0;
  // `nobody` can read neither root's cache nor the tests' own temp folder.
  const home = mkdtempSync(join(isRoot ? '/tmp' : tmpdir(), 'sluice-gitea-'));
  onTestFinished(() => rmSync(home, { recursive: true, force: true }));
  const [program, settings] = [join(home, 'gitea'), join(home, 'app.ini')];
  const port = await freePort();
  const url = `http://127.0.0.1:${port}`;
  copyFileSync(gitea(), program);
  writeFileSync(
    settings,
    `[server]
    HTTP_ADDR = 127.0.0.1
    HTTP_PORT = ${port}
    ROOT_URL = ${url}/
    DISABLE_SSH = true
    OFFLINE_MODE = true
    LFS_START_SERVER = true
    [database]
    DB_TYPE = sqlite3
    [security]
    INSTALL_LOCK = true
    [cron.update_checker]
    ENABLED = false
    [log]
    LEVEL = Warn`,
  );
  if (isRoot) for (const path of [home, settings]) chownSync(path, NOBODY, NOBODY);

  const asUser = isRoot ? ['setpriv', `--reuid=${NOBODY}`, `--regid=${NOBODY}`, '--clear-groups'] : [];
  const [command, ...common] = [...asUser, program, '--work-path', home, '--config', settings];
  const options = { cwd: home, env: { PATH: process.env.PATH, HOME: home } };
  const server = startProcess(command, [...common, 'web'], options);
  await until('Gitea to start', () => {
    if (server.hasExited()) throw new Error(`Gitea exited:\n${server.stdout()}${server.stderr()}`);
    return fetch(`${url}/api/healthz`).then(
      ({ ok }) => ok,
      () => false,
    );
  });

  /** Creates a user, and returns their token and a function that calls the API as them. */
  function addUser(name) {
    const user = ['--username', name, '--password', PASSWORD, '--email', `${name}@example.com`];
    const args = [...common, 'admin', 'user', 'create', ...user, '--must-change-password=false', '--access-token'];
    const token = /\b[0-9a-f]{40}\b/.exec(execFileSync(command, args, { ...options, encoding: 'utf8' }))[0];
    async function api(method, path, body) {
      const headers = { authorization: `token ${token}`, 'content-type': 'application/json' };
      const response = await fetch(`${url}/api/v1${path}`, { method, headers, body: JSON.stringify(body) });
      const text = await response.text();
      if (!response.ok) throw new Error(`${method} ${path} returned ${response.status}: ${text}`);
      return JSON.parse(text || 'null');
    }
    return { token, api };
  }
  return { url, addUser };
}
