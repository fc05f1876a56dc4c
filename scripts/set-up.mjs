// Makes a clone ready to run, so that `npm start` and `npm test` need no step before them. It is also `prepare`,
// which npm runs after `npm ci`, before `npm pack`, and in its own clone when it installs Sluice from git.
// It runs before anything is installed, and perhaps on a Node that is too old, so it keeps to the basics of both.
import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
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
if (!isInstalled()) {
  // The compiler is a development dependency, which NODE_ENV=production would leave out. `prepare` would run this again.
  const flags = ['--include=dev', '--ignore-scripts', '--no-audit', '--no-fund'];
  // An npm that runs this hands down its own settings, such as those of `npm install --global`.
  const here = ['--global=false', '--prefix=.', '--dry-run=false'];
  step('Installing dependencies', 'npm', ['ci', ...flags, ...here]);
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

/** To install from git, npm runs `npm install` in a temporary clone. A global one links to that clone, which then goes. */
function checkGlobalInstall() {
  const { _PACOTE_NO_PREPARE_: isFromGit, npm_config_global, npm_config_install_links } = process.env;
  if (isFromGit && npm_config_global === 'true' && npm_config_install_links !== 'true') {
    fail('npm cannot install this globally from git as it was asked to. Add --install-links, and try again.');
  }
}

/**
 * npm records what it installed as its last act. Going by that record rather than a stamp of ours, an install that was
 * made by hand counts, and one that was interrupted does not.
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

/** Contents rather than times, which miss a deleted file and a copy that kept an old date. */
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

/** All output goes to stderr, which leaves stdout to the command that follows. */
function step(what, command, args) {
  console.error(`${what}...`);
  const { status, error } = spawnSync(command, args, { stdio: ['ignore', 2, 2] });
  if (status !== 0)
    fail(`${what} failed${error ? `: ${error.message}` : ', as shown above'}. Mend that and try again.`);
}

function readJson(path) {
  return JSON.parse(readFileSync(path, 'utf8'));
}

function fail(message) {
  console.error(message);
  process.exit(1);
}
