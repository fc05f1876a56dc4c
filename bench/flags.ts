/** Prints the flags that each recent commit of a repository would raise. See docs/internals/testing.md. */
import { execFileSync } from 'node:child_process';
import { Command } from 'commander';
import { type ChangedFile, findFlags, needsText } from '../src/flags/flags.ts';
import { count } from './arguments.ts';

const MAX_FILE_BYTES = 1024 * 1024;
const SUBMODULE_MODE = '160000';

const program = new Command('flags')
  .argument('<repository>', 'the path of a git repository')
  .argument('<commits>', 'how many commits to read, newest first, without merges', count)
  .option('--skip <commits>', 'how many of the newest commits to leave out', count)
  .parse();
const [repository, commits] = program.processedArgs as [string, number];
const { skip = 0 } = program.opts<{ skip?: number }>();

const git = (...args: string[]): Buffer => execFileSync('git', ['-C', repository, ...args], { maxBuffer: 2 ** 30 });

function read(path: string, mode: string, blob: string): string | undefined {
  if (Number(mode) === 0) return undefined;
  if (mode === SUBMODULE_MODE || !needsText(path)) return '';
  const bytes = git('cat-file', 'blob', blob);
  return bytes.length > MAX_FILE_BYTES || bytes.includes(0) ? '' : bytes.toString();
}

function changedFiles(commit: string): ChangedFile[] {
  const diff = git('diff-tree', '-r', '-z', '--root', '--no-renames', commit).toString();
  return Array.from(diff.matchAll(/:(\d+) (\d+) (\w+) (\w+) \w\0([^\0]+)/g), (match) => {
    const [, oldMode = '', newMode = '', oldBlob = '', newBlob = '', path = ''] = match;
    return { path, before: read(path, oldMode, oldBlob), after: read(path, newMode, newBlob) };
  });
}

const log = git('log', '--no-merges', '--format=%h %s', `--max-count=${commits}`, `--skip=${skip}`);
const titles = log.toString().split('\n').filter(Boolean);
const flagged = new Map<string, number>();
for (const title of titles) {
  const flags = findFlags(changedFiles(title.slice(0, title.indexOf(' '))));
  if (flags.length > 0) console.log(title);
  for (const { kind, path, detail } of flags) console.log(`  ${kind} ${path}: ${detail}`);
  for (const kind of new Set(flags.map((flag) => flag.kind))) flagged.set(kind, (flagged.get(kind) ?? 0) + 1);
}
console.log(`Commits: ${titles.length}. With a flag: ${JSON.stringify(Object.fromEntries(flagged))}`);
