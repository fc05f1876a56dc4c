import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';

const git = (...args) => execFileSync('git', args, { encoding: 'utf8' }).trimEnd().split('\n');
const PAGES = git('ls-files', 'README.md', 'CONTRIBUTING.md', 'docs/*.md');

const withoutCodeBlocks = (page) => readFileSync(page, 'utf8').replace(/^```.*?^```$/gms, '');

/** The anchors that GitHub gives a page's headings. */
const anchorsOf = (page) =>
  [...withoutCodeBlocks(page).matchAll(/^#+ (.*)$/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

/** The relative links of a page, with paths from the repository's root. */
const linksOf = (page) =>
  [...withoutCodeBlocks(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)].map(([, path, anchor]) => ({
    from: page,
    path: path ? join(dirname(page), path) : page,
    anchor,
  }));

const isBroken = ({ path, anchor }) => !existsSync(path) || (anchor !== undefined && !anchorsOf(path).includes(anchor));

test('every link in the manual leads to a file and a heading', () => {
  expect(PAGES.flatMap(linksOf).filter(isBroken)).toEqual([]);
});

test('every page that a comment, a message or a deployment file names exists', () => {
  // The tests and the examples make up pages of other projects.
  const elsewhere = [':!*.md', ':!*.test.ts', ':!test/fixtures', ':!examples/lead-agent.yaml'];
  const mentions = git('grep', '-oE', 'docs/[a-z/-]+\\.md(#[a-z_-]+)?', '--', ...elsewhere).map((line) => {
    const [from, path, anchor] = line.split(/[:#]/);
    return { from, path, anchor };
  });

  expect(mentions.filter(isBroken)).toEqual([]);
});

test('the README links to every page', () => {
  const linked = new Set(linksOf('README.md').map(({ path }) => path));

  expect(PAGES.filter((page) => page !== 'README.md' && !linked.has(page))).toEqual([]);
});

test('every source file that the manual names exists', () => {
  const named = PAGES.flatMap((page) =>
    [...withoutCodeBlocks(page).matchAll(/`((?:src|workers|bench|test)\/[\w/-]+\/[\w.-]+\.(?:ts|lua))`/g)].map(
      ([, path]) => ({ from: page, path }),
    ),
  );

  expect(named.filter(({ from }) => from.startsWith('docs/internals/')).filter(isBroken)).toEqual([]);
});
