import { expect, test } from 'vitest';
import { spanOfWork, ticksIn } from '../../web/pages/batch/time-axis.ts';
import { parsePatch } from '../../web/pages/job/patch.ts';
import { makeRepo } from '../support/repo.ts';

test('a patch is read by git’s structure, whatever its lines look like', () => {
  const repo = makeRepo({ 'a b.sql': 'one\n-- comment\nthree\n' });
  repo.commit({ 'a b.sql': 'one\n++ b/other\ndiff --git a/x b/x\r\nthree', 'logo.png': '\0\x01' });
  const lines = parsePatch(repo.git('diff', '--binary', 'HEAD~1'));
  expect(lines.map(({ kind, number, text }) => [kind, number ?? '', text].join('|'))).toEqual([
    'file||a b.sql',
    'note||@@ -1,3 +1,4 @@',
    'same|1| one',
    'removed|2|--- comment',
    'removed|3|-three',
    'added|2|+++ b/other',
    'added|3|+diff --git a/x b/x␍',
    'added|4|+three',
    'note||\\ No newline at end of file',
    'file||logo.png',
    'note||new file mode 100644',
    'note||A binary file',
  ]);
});

test('a time axis has round ticks, and can zoom to where the work was', () => {
  expect(ticksIn({ from: 0, to: 19_000 }, 5)).toEqual([0, 5000, 10_000, 15_000]);
  expect(ticksIn({ from: 0, to: 30 * 86_400_000 }, 3)).toEqual([0, 10, 20].map((days) => days * 86_400_000));
  expect(ticksIn({ from: 7_190_000, to: 7_270_000 }, 8)).toEqual([7_200_000, 7_260_000]);

  const life = { from: 0, to: 9000 };
  const waiting = { segments: [{ doing: 'slot', from_ms: 0, to_ms: null }] };
  const running = { segments: [{ doing: 'running', from_ms: 7000, to_ms: null }] };
  expect(spanOfWork([waiting], life)).toEqual(life);
  expect(spanOfWork([waiting, running], life)).toEqual({ from: 6900, to: 9000 });
});
