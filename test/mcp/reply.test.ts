import fc from 'fast-check';
import { expect, test } from 'vitest';
import { excerpt } from '../../src/mcp/reply.ts';

const text = fc.string({ unit: fc.constantFrom('a', '完', '🙂', '\n', '\r', '\u2028', '> '), size: 'medium' });

test('excerpts keep to their budget, mark every line, split no character, and add up to the text', () => {
  const property = fc.property(text, fc.integer({ min: 20, max: 60 }), (whole, budget) => {
    let joined = '';
    for (let offset = 0; offset !== undefined; ) {
      const { quoted, next } = excerpt(whole, offset, budget);
      expect(quoted.length).toBeLessThanOrEqual(budget);
      expect(quoted.isWellFormed()).toBe(true);
      expect(quoted.split(/\r\n|[\r\n\u2028]/).filter((line) => !line.startsWith('> '))).toEqual([]);
      expect(next ?? Infinity).toBeGreaterThan(offset);
      joined += quoted.replace(/^> /gm, '');
      offset = next;
    }
    expect(joined).toBe(whole);
  });
  fc.assert(property, { seed: 1 });
});
