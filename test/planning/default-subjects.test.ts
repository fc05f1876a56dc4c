import { expect, test } from 'vitest';
import { subjectOf } from '../../src/jobs/fields/commits.ts';
import { markDefaultSubjects } from '../../src/planning/default-subjects.ts';

const LONG = 'Follow every rule of the style guide and keep the public interface as it is today';

test.each([
  ['first lines that differ', ['Fix a\nmore', 'Fix b\nmore'], ['Fix a', 'Fix b']],
  ['one guide', ['Guide\n\nFix ab.js\nThanks', 'Guide\n\nFix ac.js\nThanks'], ['Fix ab.js', 'Fix ac.js']],
  ['a guide in one line', [`${LONG}. Fix a.js`, `${LONG}. Fix b.js`], ['Fix a.js', 'Fix b.js']],
  [
    'one long sentence',
    [`${LONG} in a.js`, `${LONG} in b.js`],
    ['a', 'b'].map((name) => `…the style guide and keep the public interface as it is today in ${name}.js`),
  ],
  [
    'a folder before the file',
    ['Guide\nIn x\nFix x/a', 'Guide\nIn x\nFix x/b', 'Guide\nIn y\nFix y/a'],
    ['Fix x/a', 'Fix x/b', 'In y'],
  ],
  ['a prompt that another continues', ['Guide', 'Guide\nAnd more'], ['Guide', 'And more']],
  ['equal prompts', ['Guide\nFix', 'Guide\nFix'], ['Guide (0)', 'Guide (1)']],
])('subjects differ with %s', async (_, prompts, subjects) => {
  const jobs = prompts.map((prompt, i) => ({ id: `job_${i}`, spec: { prompt, key: String(i) } }));
  await markDefaultSubjects(jobs);
  expect(jobs.map(({ spec }) => spec.default_subject ?? subjectOf(spec.prompt))).toEqual(subjects);
});
