import { expect, test } from 'vitest';
import { inert } from '../../src/jobs/inert-text.ts';
import { describePart } from '../../src/publishing/description.ts';

const TRIGGERS = [
  '@octocat',
  '(@acme/team)',
  '_@octocat_',
  'Fixes #12',
  'closes acme/shop#12',
  'Resolves GH-12',
  'Closes !12',
  'Fixes https://forge.example/acme/shop/issues/12',
  'Closes https://forge.example/acme/shop/-/work_items/12',
  'Fixes PROJ-12',
  '/merge',
  '  /approve',
  '[skip ci]',
  '[CI SKIP]',
  'skip-checks: true',
  'Co-authored-by: A <a@example.com>',
];

const BATCH = {
  id: 'batch_1',
  branch: 'result',
  final_verify: 'make',
  final_verify_passed: true,
  usage: { cost_usd: 3 },
};

const job = (id, more = {}) => ({
  id,
  key: id,
  state: 'succeeded',
  prompt: 'Port it',
  answer: 'Done.',
  flags: [],
  cost: { cost_usd: 0.5 },
  ...more,
});

function describeJobs(inPart, others = []) {
  const part = { members: inPart.map(({ id }) => id), files: inPart.length, verified: false };
  return describePart(BATCH, part, new Map([...inPart, ...others].map((it) => [it.id, it])));
}

test.each(TRIGGERS)('%s is disabled, and looks the same', (text) => {
  expect(inert(`Done.\r${text}`)).not.toContain(text);
  expect(inert(text).replaceAll('\u200b', '')).toBe(text);
});

test('ordinary text is not changed', () => {
  const text = 'Fixed the C# build in src/a.ts && more!\n\nSigned-off-by: A <a@example.com>\nSluice-Job: job_1\n';
  expect(inert(text)).toBe(text);
});

test('a description gives the flags first, then the task, the checks, what is undone and the cost', () => {
  const flags = [{ kind: 'tests_weakened', path: 'a.test.js', detail: '1 test is now skipped' }];
  const description = describeJobs(
    [job('a', { flags, verify: 'npm test', isReviewed: true }), job('b')],
    [job('c', { state: 'dead', failure: 'verify_failed' })],
  );
  const inOrder = [
    '**tests_weakened** in `a.test.js`, by `a`: `1 test is now skipped`',
    'Port it',
    'not verified on its own',
    '`make` passed',
    '1 of 2 jobs had no `verify`',
    'approved 1 of 2 jobs',
    '`npm test` passed for 1 of 2 jobs',
    '`c` is dead (verify_failed)',
    'This part: 1.00 USD. The whole batch: 3.00 USD',
  ].map((text) => description.indexOf(text));
  expect(inOrder).not.toContain(-1);
  expect(inOrder).toEqual(inOrder.toSorted((a, b) => a - b));
});

test('no text of a job leaves its code block or span, and any number of jobs fits GitHub’s limit', () => {
  const text = `\`\n\`\`\`\n\`\`\`\`\`\r<img src=LEAK>\n${TRIGGERS.join('\n')}\n`.repeat(8).slice(0, 2000);
  const fields = { key: text, prompt: text, instructions: text, answer: text, state: 'dead' };
  const flags = [{ kind: 'checks_changed', path: text, detail: text }];
  const description = describeJobs(
    Array.from({ length: 2000 }, (_, at) => job(`${at}`, { ...fields, flags, verify: text + at })),
  );
  expect(description.length).toBeLessThan(65_536);
  expect(description).not.toMatch(/@octocat|#12|^\/merge/m);
  expect(description).toContain('LEAK');
  expect(description.replace(/^```text\n.*?^ *```+$/gms, '').replace(/`[^`\n]+`/g, '')).not.toMatch(/LEAK|`/);
});

test('a cost that includes calls with no price is given as the least that it can be', () => {
  const unpriced = job('b', { cost: { cost_usd: null } });
  const partlyPriced = job('c', { cost: { cost_usd: null, known_cost_usd: 0.25 } });
  expect(describeJobs([job('a'), unpriced, partlyPriced])).toContain('This part: at least 0.75 USD.');
  expect(describeJobs([unpriced])).toContain('This part: unknown. The whole batch: 3.00 USD.');
});
