import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { findErrorLine, truncateError } from '../../src/jobs/error-line.ts';
import { truncate } from '../../src/jobs/text.ts';
import { groupFailures } from '../../src/reports/failures.ts';

const failureOf = (output) => `The verify command \`echo "error: none"\nmake\` exited with 1.\n${output}`.trimEnd();
const OUTPUTS = new Map(
  readFileSync('test/fixtures/tool-output.txt', 'utf8')
    .replaceAll('␛', '\x1b')
    .split(/^#### /m)
    .slice(1)
    .map((section) => [section.split('\n', 1)[0], section.slice(section.indexOf('\n') + 1)]),
);
const groupsOf = (messages) =>
  groupFailures(
    'batch_1',
    [...messages].map(([id, message]) => ({ id, reason: 'verify_failed', message })),
  );

test('real output is grouped by its kind of error, whatever the names, paths and numbers', async () => {
  const groups = await groupsOf([...OUTPUTS].map(([name, output]) => [name, failureOf(output)]));
  const sameTool = { maven: 'javac', 'vitest-reference': 'jest-reference' };
  const kindOf = (name) => name.replace(/-\d$/, '').replace(/^(maven|vitest-reference)/, (tool) => sameTool[tool]);

  const kinds = new Set([...OUTPUTS.keys()].map(kindOf));
  expect(new Set(groups.map(({ job_ids }) => [...new Set(job_ids.map(kindOf))].join(' and ')))).toEqual(kinds);
  expect(groups).toHaveLength(kinds.size);
  expect(groups[0]).toMatchObject({
    count: 4,
    summary: 'src/orders/Order.java:3: error: cannot find symbol',
    sample: expect.stringContaining('symbol:   variable price'),
    retry_command: `sluice retry batch_1 --cause ${groups[0].cause}`,
  });
});

test.each([
  [failureOf(''), 'The verify command `echo "error: none"'],
  [failureOf('Checking a.txt\nThe licence header is out of date\nFAIL'), 'The licence header is out of date'],
  [failureOf('0 errors in b\nwarning: cannot cache\nsh: 1: tsc: not found\nDone'), 'sh: 1: tsc: not found'],
  [
    failureOf('Error: logged by a passing test\n● adds\n\n  TypeError: a is not a function'),
    'TypeError: a is not a function',
  ],
  [failureOf("___ ERROR at setup of test_a ___\nE       fixture 'db' not found"), "E       fixture 'db' not found"],
  [
    failureOf("TAP version 13\n# ReferenceError: a is not defined\nnot ok 1 - a.test.js\n  error: 'test failed'"),
    '# ReferenceError: a is not defined',
  ],
  [
    failureOf('not ok 1 - adds\n  error: |-\n    Expected values to be strictly equal:\n    \n    1 !== 2'),
    'Expected values to be strictly equal:',
  ],
  ['The verify command `make` timed out after 9 s.\nError: slow', 'The verify command `make` timed out after 9 s.'],
  ['The work has flags:\ntests_weakened: a.test.js: 1 skipped', 'tests_weakened: a.test.js: 1 skipped'],
  ['The job’s changes conflict with other work in:\nsrc/error.ts', 'The job’s changes conflict with other work in:'],
])('the telling line of %j', (message, line) => {
  expect(findErrorLine(message).text).toBe(line);
});

test('ids, paths and numbers do not split a group, and other words do', async () => {
  const lines = [
    'src/a.txt has 3 stale links, see run 7f3a9c1e-52d0',
    'docs/guide/b.md has 120 stale links, see run req_abc',
    'README.md has 2 stale links, see run 42',
    'src/a.txt has 3 long lines, see run 42',
  ];
  const groups = await groupsOf(lines.map(failureOf).entries());
  expect(groups.map(({ job_ids }) => job_ids)).toEqual([[0, 1, 2], [3]]);
});

test('the quotes around a message in TAP do not hide it', async () => {
  const errors = ["'total is not defined'", `"Cannot read properties of null (reading 'x')"`];
  const groups = await groupsOf(errors.map((error) => failureOf(`not ok 1 - adds\n  error: ${error}`)).entries());
  expect(groups).toHaveLength(2);
});

test('the name of a function does not split a group', async () => {
  const failure = (name) => failureOf(`E   TypeError: ${name}() missing 1 required positional argument: 'a'`);
  expect(await groupsOf(['total', 'price', 'fetchAll'].map(failure).entries())).toMatchObject([{ count: 3 }]);
});

test('shortening an error keeps its telling line, wherever that is', () => {
  const noise = 'Compiling one more module\n'.repeat(300);
  const maven = failureOf(OUTPUTS.get('maven-test-1'));
  expect(truncate(maven, 4000)).not.toContain('AssertionError');

  for (const message of [maven, ...[...OUTPUTS.values()].map((output) => failureOf(noise + output + noise))]) {
    const shortened = truncateError(message, 4000);
    expect(findErrorLine(shortened).text).toBe(findErrorLine(message).text);
    expect(shortened.length).toBeLessThan(4100);
  }
});
