import { expect, test } from 'vitest';
import { mergeEdit } from '../../src/mcp/merge-edit.ts';

test('an edit changes only what it names, and null removes a field', () => {
  const stored = {
    name: 'port',
    final_verify: 'make',
    defaults: { verify: 'true', model: 'small' },
    jobs: [{ key: 'a', prompt: 'A', stage: 1 }, { prompt: 'No key' }],
    for_each: [
      { files: '*.js', prompt: 'Old' },
      { files: '*.py', prompt: 'Other' },
    ],
  };
  const edit = {
    final_verify: null,
    defaults: { verify: null, effort: 'low' },
    jobs: [
      { key: 'b', prompt: 'B' },
      { key: 'a', prompt: 'New' },
    ],
    for_each: { prompt: 'New' },
  };
  expect(mergeEdit(stored, edit)).toEqual({
    name: 'port',
    defaults: { model: 'small', effort: 'low' },
    jobs: [{ key: 'a', prompt: 'New', stage: 1 }, { prompt: 'No key' }, { key: 'b', prompt: 'B' }],
    for_each: [
      { files: '*.js', prompt: 'New' },
      { files: '*.py', prompt: 'Other' },
    ],
  });
  expect(mergeEdit(stored, {})).toEqual(stored);
});
