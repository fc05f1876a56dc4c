import { describe, expect, it } from 'vitest';
import { dataIssues, OUTPUT_LIMITS } from '../../src/jobs/fields/output-schema.ts';
import { batchInputSchema, jobInputSchema } from '../../src/jobs/submission.ts';
import { validate } from '../../src/jobs/validation.ts';

const issuesOf = (output_schema) => validate(jobInputSchema, { prompt: 'Rate it', output_schema }).issues;
const withField = (field, rest = {}) => ({ type: 'object', properties: { a: field }, ...rest });
const nested = (levels, wrap) => Array.from({ length: levels }).reduce(wrap, {});

/** Each level refers twice to the next, so one value is checked 2^40 times. */
const doubling = (combinator, last) => ({
  ...Object.fromEntries(
    Array.from({ length: 40 }, (_, i) => [
      `d${i}`,
      { [combinator]: [1, 2].map(() => ({ $ref: `#/$defs/d${i + 1}` })) },
    ]),
  ),
  d40: last,
});

describe('a schema that people write', () => {
  const tuple = { type: 'array', items: [{ type: 'string' }], additionalItems: false };
  const tree = { type: 'object', properties: { a: { type: 'array', items: { $ref: '#/$defs/tree' } } } };

  it.each([
    ['draft 07', withField(tuple, { $schema: 'http://json-schema.org/draft-07/schema#' }), ['x'], [1]],
    ['draft 2019-09', withField(tuple, { $schema: 'https://json-schema.org/draft/2019-09/schema' }), ['x'], ['x', 'y']],
    [
      'draft 2020-12',
      withField({ prefixItems: [{ type: 'string' }] }, { $schema: 'https://json-schema.org/draft/2020-12/schema' }),
      ['x'],
      [1],
    ],
    ['an old tuple with no $schema', withField(tuple), ['x'], [1]],
    ['definitions', withField({ $ref: '#/definitions/n' }, { definitions: { n: { type: 'integer' } } }), 1, 1.5],
    ['an anchor', withField({ $ref: '#n' }, { $defs: { n: { $anchor: 'n', type: 'integer' } } }), 1, 'x'],
    ['a recursive root', { $ref: '#/$defs/tree', $defs: { tree } }, [{ a: [] }], [{ a: [1] }]],
    ['an $id', withField({ type: 'string' }, { $id: 'https://example.com/risk' }), 'x', 1],
    ['properties with no type', { properties: { a: { type: 'string' } } }, 'x', 1],
    ['a format', withField({ type: 'string', format: 'date' }), '2027-01-31', 'soon'],
    ['an unknown format', withField({ type: 'string', format: 'file-path' }), 'x', 1],
    ['annotations', withField({ type: 'string', title: 'A', example: 'x', default: 1, 'x-order': 1 }), 'x', 1],
    ['a needless escape', withField({ pattern: '^a\\_b$' }), 'a_b', 'ab'],
    ['a Unicode class', withField({ pattern: '^\\p{L}+$' }), 'é', '1'],
    [
      'many unique items',
      withField({ uniqueItems: true }),
      Array.from({ length: 5000 }, (_, valueOf) => ({ valueOf })),
      [
        { a: 1, b: 2 },
        { b: 2, a: 1 },
      ],
    ],
    ['a decimal step', withField({ multipleOf: 0.01 }), 0.07, 0.075],
  ])('is accepted and enforced: %s', async (_name, schema, good, bad) => {
    expect(issuesOf(schema)).toBeUndefined();
    expect(await dataIssues(schema, { a: good })).toEqual([]);
    expect(await dataIssues(schema, { a: bad })).toEqual([expect.stringMatching(/^\/a/)]);
  });
});

describe('a bad schema', () => {
  it.each([
    ['text', 'object', /Give a JSON Schema/],
    ['a list', { type: 'array' }, /must describe an object/],
    ['an example in place of a schema', { risk: 'low' }, /must describe an object/],
    ['a $ref to a list', { $ref: '#/$defs/a', $defs: { a: { type: 'array' } } }, /must describe an object/],
    ['an unknown type', withField({ type: 'text' }), /\/properties\/a\/type must be .*"string"/],
    ['a keyword of the wrong type', withField({}, { required: 'a' }), /\/required must be array/],
    ['a misspelled keyword', withField({}, { requried: ['a'] }), /"requried" is not a keyword/],
    ['$async', withField({}, { $async: true }), /"\$async" is not a keyword/],
    ['an unknown draft', withField({}, { $schema: 'https://example.com/mine' }), /must name draft 07/],
    ['a missing $ref', withField({ $ref: '#/$defs/gone' }), /"#\/\$defs\/gone" names nothing/],
    ['a remote $ref', withField({ $ref: 'https://example.com/a.json' }), /nothing is fetched/],
    ['a bad pattern', withField({ pattern: '(' }), /Invalid regular expression/],
    ['an endless $ref', { type: 'object', allOf: [{ $ref: '#' }] }, /leads back to itself/],
    ['exponential references', { $ref: '#/$defs/d0', $defs: doubling('allOf', { type: 'object' }) }, /took too long/],
    ['too large', withField({ description: 'é'.repeat(OUTPUT_LIMITS.schemaBytes / 2) }), /within 65536 bytes/],
    ['too deep', nested(20_000, (inner) => withField(inner)), /at most 64 levels/],
  ])('is refused: %s', (_name, schema, message) => {
    expect(issuesOf(schema)).toEqual([{ path: ['output_schema'], detail: expect.stringMatching(message) }]);
  });

  it('is found among more copies of a good one than could each be compiled', () => {
    const jobs = Array.from({ length: 10_000 }, () => ({ prompt: 'Rate it', output_schema: withField({}) }));
    jobs.push({ prompt: 'Rate it', output_schema: withField({ type: 'text' }) });
    const { issues } = validate(batchInputSchema, { jobs });
    expect(issues?.map(({ path }) => path)).toEqual([['jobs', 10_000, 'output_schema']]);
  });
});

describe('dataIssues', () => {
  it('names each field and what it must be', async () => {
    const schema = withField({ enum: ['low', 'high'] }, { required: ['why'], additionalProperties: false });
    expect(await dataIssues(schema, { a: 'mid', b: 1 })).toEqual([
      "The data must have required property 'why'",
      'The data must NOT have additional properties: "b"',
      '/a must be equal to one of the allowed values: ["low","high"]',
    ]);
  });

  it('keeps to a few lines', async () => {
    const lines = await dataIssues(withField({ items: { type: 'string' } }), { a: Array(500).fill(1) });
    expect(lines).toHaveLength(11);
    expect(lines.at(-1)).toBe('and 490 more');
  });

  it.each([
    ['a list', withField({}), [], /must be a JSON object/],
    ['null', withField({}), null, /must be a JSON object/],
    ['too large', withField({}), { a: 'x'.repeat(OUTPUT_LIMITS.dataBytes) }, /within 262144 bytes/],
    ['too deep', withField({}), nested(20_000, (a) => ({ a })), /at most 64 levels/],
    ['a catastrophic pattern', withField({ pattern: '^(a+)+$' }), { a: `${'a'.repeat(60)}!` }, /took over 500 ms/],
    [
      'exponential alternatives',
      withField({ $ref: '#/$defs/d0' }, { $defs: doubling('anyOf', { type: 'string' }) }),
      { a: 1 },
      /took over 500 ms/,
    ],
  ])('refuses %s', async (_name, schema, data, message) => {
    expect(await dataIssues(schema, data)).toEqual([expect.stringMatching(message)]);
  });

  it('treats the names of Object.prototype as ordinary fields', async () => {
    const schema = JSON.parse(
      '{"type":"object","properties":{"__proto__":{"type":"string"}},"required":["__proto__","constructor"],"additionalProperties":{"type":"integer"}}',
    );
    expect(issuesOf(schema)).toBeUndefined();
    expect(await dataIssues(schema, JSON.parse('{"__proto__":"x","constructor":1}'))).toEqual([]);
    expect(await dataIssues(schema, JSON.parse('{"__proto__":{},"constructor":1}'))).toEqual([
      '/__proto__ must be string',
    ]);
    expect(await dataIssues(schema, {})).toHaveLength(2);
  });
});
