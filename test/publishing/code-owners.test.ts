import { expect, test } from 'vitest';
import { FORGE_KINDS } from '../../src/publishing/forges/forges.ts';

const CASES = {
  github: {
    file: String.raw`# Comment
      * @all
      *.js @js # Inline comment
      /build/logs/ @logs
      docs/* docs@example.com
      apps/ @apps
      /apps/free
      **/deep/x.c @deep
      my\ file+(1).txt @odd`,
    owners: {
      'a.txt': '@all',
      'src/a.js': '@js',
      'src/A.JS': '@all',
      'build/logs/a/b.js': '@logs',
      'x/build/logs/a': '@all',
      'docs/a.md': 'docs@example.com',
      'docs/more/a.md': '@all',
      'x/apps/a': '@apps',
      'apps/free/a': '',
      'a/b/deep/x.c': '@deep',
      'a/my file+(1).txt': '@odd',
    },
  },
  gitlab: {
    file: `* @all
      internal/README.md @internal
      [Docs][2] @writers
      *.md
      /legal/*.md @legal
      !CHANGES.md
      ^[docs]
      /guide/ @guides`,
    owners: {
      'a.txt': '@all',
      'a.md': '@all @writers',
      'x/internal/README.md': '@internal @writers',
      'legal/a.md': '@all @legal',
      'CHANGES.md': '@all',
      'guide/a.md': '@all @guides',
    },
  },
  gitea: {
    file: String.raw`.*\\.go @go # Comment
      !frontend/.* @backend
      docs/(a|b)\\.md @docs
      broken( @nobody`,
    owners: { 'a.go': '@go @backend', 'frontend/a.go': '@go', 'frontend/ago': '', 'docs/a.md': '@backend @docs' },
  },
};

test.each(Object.keys(CASES))('CODEOWNERS is read by the rules of %s', (kind) => {
  const { file, owners } = CASES[kind];
  const ownersOf = FORGE_KINDS[kind].codeOwners.parse(file.split('\n').map((line) => line.trim()));
  expect(Object.fromEntries(Object.keys(owners).map((path) => [path, ownersOf(path).join(' ')]))).toEqual(owners);
});
