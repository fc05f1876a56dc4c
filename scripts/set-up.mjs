// Makes a clone ready to run, so that `npm start` and `npm test` need no step before them. It is also `prepare`,
// which npm runs after `npm ci`, before `npm pack`, and in its own clone when it installs Sluice from git.
// It runs before anything is installed, and perhaps on a Node that is too old, so it uses no package and no recent API.
import { spawnSync } from 'node:child_process';
import { createHash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const BUILD_INPUTS = [
  'src',
  'workers',
  'web',
  'package.json',
  'package-lock.json',
  'tsconfig.json',
  'scripts/build.mjs',
];
const BUILD_STAMP = 'dist/.built-from';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));
const manifest = readJson('package.json');

checkPlatform();
checkGlobalInstall();
const lock = await acquireLock();
if (!isInstalled()) {
  // The compiler is a development dependency, which NODE_ENV=production would leave out. `prepare` would run this again.
  const flags = ['--include=dev', '--ignore-scripts', '--no-audit', '--no-fund'];
  // An npm that runs this passes on its own settings, such as those of `npm install --global`.
  const localInstall = ['--global=false', '--prefix=.', '--dry-run=false'];
  step('Installing dependencies', 'npm', ['ci', ...flags, ...localInstall]);
}
const inputs = hashOf(BUILD_INPUTS);
if (!isBuiltFrom(inputs)) {
  step('Building', process.execPath, ['scripts/build.mjs']);
  writeFileSync(BUILD_STAMP, inputs);
}

function checkPlatform() {
  if (process.platform === 'win32') fail('On Windows, Sluice runs inside WSL. Install it with: wsl --install');
  const [major, minor = 0] = manifest.engines.node.match(/\d+/g).map(Number);
  const [ownMajor, ownMinor] = process.versions.node.split('.').map(Number);
  if (ownMajor < major || (ownMajor === major && ownMinor < minor)) {
    fail(`Sluice needs Node ${major}.${minor} or later, and this is ${process.versions.node}. Install a newer Node.`);
  }
}

/** To install from git, npm runs `npm install` in a temporary clone. A global install would link to that clone, which is deleted. */
function checkGlobalInstall() {
  const { _PACOTE_NO_PREPARE_: isFromGit, npm_config_global, npm_config_install_links } = process.env;
  if (isFromGit && npm_config_global === 'true' && npm_config_install_links !== 'true') {
    fail('npm cannot install Sluice globally from git with these options. Add --install-links, and try again.');
  }
}

/**
 * Waits until no other run is setting up this clone. The lock is a listening socket, so the kernel releases it when its
 * holder dies. Each run listens first and then looks for other runs' sockets, so two runs cannot both find none.
 */
async function acquireLock() {
  // The sockets are in /tmp because the clone's path may be too long for one, and TMPDIR may differ between runs.
  const prefix = `sluice-set-up-${createHash('sha256').update(process.cwd()).digest('hex').slice(0, 16)}-`;
  for (let hasWaited = false; ; hasWaited = true) {
    const own = join('/tmp', prefix + randomBytes(8).toString('hex'));
    const server = createServer((waiter) => waiter.destroy()).unref();
    await once(server.listen(own), 'listening');
    const others = readdirSync('/tmp')
      .filter((name) => name.startsWith(prefix))
      .map((name) => join('/tmp', name))
      .filter((path) => path !== own);
    const rivals = (await Promise.all(others.map(connectToRun))).filter(Boolean);
    // Another run may have probed this socket just before it listened, and removed it as a dead run's.
    if (rivals.length === 0 && existsSync(own)) {
      process.on('exit', () => server.close());
      return server;
    }
    server.close();
    if (!hasWaited) console.error('Waiting for another run of the set-up script...');
    await Promise.all(rivals.map(({ closed }) => closed));
    // The random delay separates runs that found each other.
    await new Promise((resolve) => setTimeout(resolve, Math.random() * 100));
  }
}

/** Returns a promise `closed` that resolves when the run releases its socket, or undefined if the run is dead. */
async function connectToRun(path) {
  const connection = connect(path).resume();
  const closed = new Promise((resolve) => connection.on('error', () => {}).on('close', resolve));
  try {
    await once(connection, 'connect');
    return { closed };
  } catch (error) {
    // A reset or a full backlog shows that the run was alive a moment ago.
    if (['ECONNRESET', 'EAGAIN'].includes(error.code)) return { closed };
    if (error.code === 'ECONNREFUSED') rmSync(path, { force: true });
    return undefined;
  }
}

/**
 * npm writes node_modules/.package-lock.json last. Reading that file means that a manual install counts, and an
 * interrupted one does not.
 */
function isInstalled() {
  const record = 'node_modules/.package-lock.json';
  if (!existsSync(record)) return false;
  const installed = readJson(record).packages;
  return Object.entries(readJson('package-lock.json').packages).every(([path, locked]) => {
    if (path === '') return true;
    const found = installed[path];
    // Optional packages are mostly builds for other platforms.
    return found ? found.version === locked.version && existsSync(path) : locked.optional;
  });
}

function isBuiltFrom(hash) {
  return existsSync(manifest.bin.sluice) && existsSync(BUILD_STAMP) && readFileSync(BUILD_STAMP, 'utf8') === hash;
}

/** Hashes names and contents, because modification times miss a deleted file and a copy that kept an old date. */
function hashOf(paths) {
  const hash = createHash('sha256');
  for (const file of paths.flatMap(filesUnder)) hash.update(`\0${file}\0`).update(readFileSync(file));
  return hash.digest('hex');
}

function filesUnder(path) {
  if (!existsSync(path)) return [];
  if (!statSync(path).isDirectory()) return [path];
  return readdirSync(path)
    .sort()
    .flatMap((name) => filesUnder(join(path, name)));
}

/**
 * All output goes to stderr, which leaves stdout to the command that follows. The child inherits the lock, so if only
 * this script is killed, the next run waits for the step that is still writing.
 */
function step(what, command, args) {
  console.error(`${what}...`);
  const { status, error } = spawnSync(command, args, { stdio: ['ignore', 2, 2, lock._handle.fd] });
  if (status !== 0) fail(`${what} failed${error ? `: ${error.message}` : ', as shown above'}. Fix that and try again.`);
}

function readJson(path) {
  return JSON.parse(readFileSync(path, 'utf8'));
}

function fail(message) {
  console.error(message);
  process.exit(1);
}
