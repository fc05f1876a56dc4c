import { expect, test } from 'vitest';
import { pathValuesOf } from '../../src/planning/for-each/placeholders.ts';
import { instantiate } from '../../src/planning/for-each/template.ts';

test('placeholders are filled as text, as literal paths or as shell words, and not in output_schema', () => {
  const output_schema = { type: 'object', description: '{{path}}' };
  const template = {
    instructions: 'You are in {{dir}}',
    attach: ['{{path}}', 'GUIDE.md'],
    transform: 'codemod {{path}}',
    review: { prompt: 'Read {{stem}}', model: 'large' },
    output_schema,
  };
  expect(instantiate(template, [pathValuesOf('app/[id].tsx', 'file')], new Set())).toEqual({
    key: 'app/[id].tsx',
    instructions: 'You are in app',
    attach: ['app/[id].tsx', 'GUIDE.md'],
    transform: expect.stringMatching(/^codemod "\$\{SLUICE_PATH}"$/),
    env: { SLUICE_PATH: 'app/[id].tsx' },
    review: { prompt: 'Read [id]', model: 'large' },
    output_schema,
  });
});
