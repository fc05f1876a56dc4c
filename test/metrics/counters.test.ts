import { expect, test } from 'vitest';
import { readCounter, readHistogram } from '../../src/metrics/counters.ts';

test("a tab in a model's name stays in that label", () => {
  const counters = { 'tokens\tmain\ta\tb\tinput': '7', 'tokens_lost\tmain\ta\tb': '3' };
  expect(readCounter({ counters }, 'tokens', [])).toEqual([{ labels: ['main', 'a\tb', 'input'], value: 7 }]);
  expect(readCounter({ counters }, 'tokens_lost', [])).toEqual([{ labels: ['main', 'a\tb'], value: 3 }]);
});

test('a histogram has cumulative buckets in seconds, including the observations above the last bound', () => {
  const histograms = { 'wait\tmain\t10': '2', 'wait\tmain\tmore': '1', 'wait\tmain\tsum': '9012' };
  expect(readHistogram({ histograms, bounds_ms: [10, 2500] }, 'wait', [])).toEqual([
    { suffix: '_bucket', labels: ['main', '0.01'], value: 2 },
    { suffix: '_bucket', labels: ['main', '2.5'], value: 2 },
    { suffix: '_bucket', labels: ['main', '+Inf'], value: 3 },
    { suffix: '_sum', labels: ['main'], value: 9.012 },
    { suffix: '_count', labels: ['main'], value: 3 },
  ]);
});
