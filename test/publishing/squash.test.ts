import { expect, test } from 'vitest';
import { squashedMessage } from '../../src/publishing/part-commits.ts';

const written = (message) => ({ jobId: 'job_1', message, hasAgentsBody: false });
const answered = (subject) => ({ ...written(`${subject}\n\nFixes #9\n\nSluice-Job: job_1\n`), hasAgentsBody: true });

test('a squashed commit keeps each paragraph and trailer that a person wrote, once, and no agent’s answer', () => {
  const commits = [
    written('Convert a\n\nWe are moving to Kotlin.\n\nCloses #1\n\nRefs: X-1\nSluice-Job: job_1\n'),
    written('Convert b\n\nWe are moving to Kotlin.\n\nRefs: X-1\nSluice-Job: job_1\nSluice-Round: 1\n'),
    answered('Convert c'),
    written('Convert d\n\n    indented\nCloses #2\n\nSluice-Job: job_1\n'),
    { message: 'Tidy up\n\nCloses #3\n', author: 'Ann <ann@example.com>', hasAgentsBody: false },
  ];

  expect(squashedMessage('Migrate', commits)).toBe(
    'Migrate\n\n- Convert a\n\nWe are moving to Kotlin.\n\nCloses #1\n\n- Convert b\n- Convert c\n' +
      '- Convert d\n\n    indented\nCloses #2\n\n- Tidy up\n\nCloses #3\n\n' +
      'Co-authored-by: Ann <ann@example.com>\nRefs: X-1\n',
  );
});

test('a long list of subjects is cut, except for those that a person wrote', () => {
  const commits = [...Array.from({ length: 102 }, (_, n) => answered(`Job ${n}`)), written('Closes #5\n')];
  expect(squashedMessage('Migrate', commits)).toMatch(/- Job 99\n- Closes #5\n- and 2 more\n$/);
});
