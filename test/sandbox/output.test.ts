import fc from 'fast-check';
import { expect, test } from 'vitest';
import { CappedOutput } from '../../src/sandbox/output.ts';

test('for any chunking, the output is the whole text, or a prefix and a suffix of it', () => {
  const property = fc.property(
    fc.string({ unit: 'grapheme', maxLength: 60 }),
    fc.integer({ min: 1, max: 90 }),
    (text, size) => {
      const bytes = Buffer.from(text);
      const output = new CappedOutput(60);
      for (let at = 0; at < bytes.length; at += size) output.add(bytes.subarray(at, at + size));

      const [head, tail = ''] = output.text().split(`\n[... ${bytes.length - 60} bytes cut ...]\n`);
      expect(bytes.length > 60 ? text.startsWith(head) && text.endsWith(tail) : head === text).toBe(true);
      expect(Buffer.byteLength(head + tail)).toBeLessThanOrEqual(60);
    },
  );
  fc.assert(property, { seed: 1 });
});
