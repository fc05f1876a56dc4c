import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { readBatchFile } from '../../src/cli/batch-file/batch-file.ts';

const read = (name, content, options) => readBatchFile(name, Buffer.from(content), options);
const jobsIn = (name, content, options) => read(name, content, options).batch.jobs;

const JOBS = [
  { key: '007', prompt: 'Fix "café", then test', max_turns: 30 },
  { key: 'b', prompt: '翻译; 测试', depends_on: ['007'] },
];
const CSV = 'key,prompt,max_turns,depends_on\n007,"Fix ""café"", then test",30,\nb,翻译; 测试,,007\n';
const FILES = {
  'a.csv': CSV,
  'a.tsv': 'key\tprompt\tmax_turns\tdepends_on\n007\tFix "café", then test\t30\t\nb\t翻译; 测试\t\t007\n',
  'a.json': JSON.stringify({ jobs: JOBS }, null, 2),
  'list.json': JSON.stringify(JOBS),
  'a.jsonl': JOBS.map((job) => JSON.stringify(job)).join('\n\n'),
  'a.yaml':
    'jobs:\n  - key: 007\n    prompt: Fix "café", then test\n    Max Turns: 30\n  - {key: b, prompt: 翻译; 测试, dependsOn: 007}\n',
};

test('a CSV cell lists setup_inputs', () => {
  expect(jobsIn('a.csv', 'prompt,setup,Setup Inputs\nGo,npm ci,"package.json, *.{lock,yaml}"')).toEqual([
    { prompt: 'Go', setup: 'npm ci', setup_inputs: ['package.json', '*.{lock,yaml}'] },
  ]);
});

describe.each(Object.entries(FILES))('%s', (name, text) => {
  test.each([
    ['clean', text],
    ['with a byte-order mark and CRLF', `\uFEFF${text.replaceAll('\n', '\r\n')}`],
    ['in UTF-16', Buffer.from(`\uFEFF${text}`, 'utf16le')],
    ['in big-endian UTF-16', Buffer.from(`\uFEFF${text}`, 'utf16le').swap16()],
    ['between empty lines', `\n\n${text}\n\n`],
    ['in a Markdown fence', `\`\`\`text\n${text}\n\`\`\`\n`],
  ])('%s', (_, content) => expect(jobsIn(name, content)).toEqual(JOBS));

  test('under a name in capitals', () => expect(jobsIn(name.toUpperCase(), text)).toEqual(JOBS));
  test('saved as .txt', () => expect(jobsIn('a.txt', text)).toEqual(JOBS));
});

describe('tables', () => {
  test.each([
    ['a title', `Prompts, "May\n,,,\n${CSV}`],
    ['a title that is a field', `Prompt\n${CSV}`],
    ['empty and repeated rows', `${CSV},,,\n  \nkey,prompt,max_turns,depends_on\n`],
    ['semicolons', 'KEY;Prompt;Max Turns;Depends-On;;\n007;"Fix ""café"", then test";30\nb;"翻译; 测试";;007;;'],
    ['a sep= line', 'sep=^\nkey^prompt^max_turns^depends_on\n007^Fix "café", then test^30\nb^翻译; 测试^^007'],
    [
      'padding and row numbers',
      ', key, prompt, max_turns, depends_on\n0, 007 , "Fix ""café"", then test" , 30.0\n1, b, 翻译; 测试, , 007',
    ],
  ])('with %s', (_, content) => expect(jobsIn('a.csv', content)).toEqual(JOBS));

  test('with tabs keep empty cells beside quoted ones', () => {
    expect(jobsIn('a.tsv', 'key\tprompt\tmodel\tagent\n\t"voilà"\t\tbash\n')).toEqual([
      { prompt: 'voilà', agent: 'bash' },
    ]);
  });

  test('of one column keep their commas', () => {
    expect(jobsIn('a.csv', 'Prompt\nOne, two; three\n"Four,\nfive"\n')).toEqual([
      { prompt: 'One, two; three' },
      { prompt: 'Four,\nfive' },
    ]);
  });

  test.each([
    ['scope', 'src/*.{ts,tsx}, my docs; [id].tsx', { scope: ['src/*.{ts,tsx}', 'my docs', '[id].tsx'] }],
    ['scope', "['a,b', 'c']", { scope: ['a,b', 'c'] }],
    ['scope', '{"read": ["src"]}', { scope: { read: ['src'] } }],
    ['Scope Read', 'a|b', { scope: { read: ['a', 'b'] } }],
    ['locks', 'db\nport', { locks: ['db', 'port'] }],
    ['env.Node_ENV', '010', { env: { Node_ENV: '010' } }],
    ['metadata.ticket', '1.10', { metadata: { ticket: '1.10' } }],
    ['verify', '[ -f a ]', { verify: '[ -f a ]' }],
    ['Budget (USD)', '$1,250.50', { budget_usd: 1250.5 }],
    ['budget_usd', '2,5', { budget_usd: 2.5 }],
    ['budget_tokens', '150,000', { budget_tokens: 150_000 }],
    ['budget_tokens', '2.000.000', { budget_tokens: 2e6 }],
    ['run_at', '2027-01-31 03:00 +0800', { run_at: '2027-01-31T03:00:00+08:00' }],
  ])('read %s from %j', (column, cell, fields) => {
    expect(jobsIn('a.csv', `prompt,${column}\nGo,"${cell.replaceAll('"', '""')}"`)).toEqual([
      { prompt: 'Go', ...fields },
    ]);
  });
});

describe('YAML', () => {
  test('keeps what was typed where the field is text', () => {
    const { batch } = read(
      'a.yml',
      'name: 2027-01-31\nbase: 1e10\nbranch: 1.10\njobs:\n- {prompt: no, verify: true, env: {A: 0x1F}, metadata: {n: 2, id: 007}}',
    );
    expect(batch).toEqual({
      name: '2027-01-31',
      base: '1e10',
      branch: '1.10',
      jobs: [{ prompt: 'no', verify: 'true', env: { A: '0x1F' }, metadata: { n: 2, id: '007' } }],
    });
  });

  test('has anchors, merge keys and bare prompts', () => {
    expect(jobsIn('a.yaml', '- &a {prompt: One, model: m}\n- <<: *a\n  prompt: Two\n- Three')).toEqual([
      { prompt: 'One', model: 'm' },
      { prompt: 'Two', model: 'm' },
      { prompt: 'Three' },
    ]);
  });

  test('warns of a comment that looks like part of a prompt', () => {
    expect(read('a.yaml', '- prompt: One # fine\n- prompt: Fix issue #12').warnings).toEqual([
      expect.stringMatching(/line 2: .*"#12" as a comment/),
    ]);
  });
});

test('plain text is a prompt on each line, whatever it holds', () => {
  expect(jobsIn('a.txt', ' One, "two"\n\n#3: key, prompt\n')).toEqual([
    { prompt: 'One, "two"' },
    { prompt: '#3: key, prompt' },
  ]);
});

test('a legacy code page is read once it is named', () => {
  const bytes = Buffer.from('One\ncaf\xe9 \x93x\x94', 'latin1');
  expect(() => read('a.txt', bytes)).toThrow(/line 2: .*--encoding/);
  expect(jobsIn('a.txt', bytes, { encoding: 'windows-1252' })[1]).toEqual({ prompt: 'café “x”' });
});

test.each([
  ['comments of three kinds', '# "a\n[// b\n"One # //", /* c\n# */ "Two"] # d'],
  ['trailing commas', '[{"prompt": "One # //",}, "Two",],'],
  ['consecutive values', '{"prompt": "One # //"}{\n"prompt": "Two"\n}'],
  ['values separated by commas', '{"prompt": "One # //"},\n{"prompt": "Two"},\n'],
  ['Unicode white space', '[\u00a0{"prompt":\u3000"One # //", "model": null\u00a0},\f"Two"]'],
])('JSON may have %s', (_, content) => {
  expect(jobsIn('a.json', content)).toEqual([{ prompt: 'One # //' }, { prompt: 'Two' }]);
});

test('JSON keeps the digits of a long number', () => {
  const [job] = jobsIn('a.json', '{"prompt": "Go", "key": 1.10, "metadata": {"id": 12345678901234567891}}');
  expect(job).toEqual({ prompt: 'Go', key: '1.10', metadata: { id: '12345678901234567891' } });
});

test('JSON is read as JSON.parse reads it', () => {
  const value = fc.jsonValue({ maxDepth: 4 }).filter((it) => !/\d{16}|e\+/.test(JSON.stringify(it)));
  fc.assert(
    fc.property(value, fc.constantFrom(0, 2), (data, spaces) => {
      const text = JSON.stringify([{ prompt: 'Go', metadata: { data } }], null, spaces);
      expect(JSON.stringify(jobsIn('a.json', text))).toBe(JSON.stringify(JSON.parse(text)));
    }),
  );
});

const BILLION_LAUGHS = [
  'a0: &a0 [x, x]',
  ...Array.from({ length: 40 }, (_, n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}]`),
].join('\n');

test.each(
  [
    ['a.csv', 'Title\nkey,promt\na,b', /line 2: Unknown field "promt". Did you mean "prompt"/],
    ['a.csv', 'prompt,Max Turns,max_turns\na,1,2', /line 1: Columns 2 and 3 both give "max_turns"/],
    ['a.csv', 'key,prompt\na,"One\ntwo"\nb,One, two', /line 4: "two" is in column 3/],
    ['a.csv', 'key,prompt\na,One\nb,"Two\nc,Three', /line 3: The quotes in this row/],
    ['a.csv', 'key,prompt\na,"One\nb,"Two"\nc,Three', /line 2: The quotes in this row/],
    ['a.csv', 'prompt;budget_usd\n\nOne;1.500', /line 3: budget_usd: "1.500" could mean 1500 or 1.5/],
    ['a.yaml', 'jobs: !!omap [a: b]', /line 1: Sluice does not read `!!omap`/],
    ['a.csv', 'prompt,max_turns\nOne,many', /line 2: max_turns: "many" is not a number/],
    ['a.csv', 'prompt,max_turns\nOne,1\nTwo,-1', /line 3: max_turns: Too small/],
    ['a.csv', 'prompt,max_turns\nOne,1\nTotal,1', /line 3: .*row of totals/],
    ['a.csv', 'prompt,key\nOne,a\n\nExported today', /line 4: This row has one cell/],
    ['a.csv', 'prompt,run_at\nOne,01/02/2027', /line 2: run_at: Give an RFC 3339 time/],
    ['a.csv', 'One,two\n', /line 1: There is no "prompt" column/],
    ['a.csv', 'key,prompt\n', /There are no jobs/],
    ['a.csv', 'PK\x03\x04', /workbook/],
    ['a.txt', '\n \n', /There are no jobs/],
    ['a.toml', 'name = "a"', /does not read this format/],
    ['a.json', '[\n{"prompt": "a"}\n{"prompt": "b"}]', /line 3: Expected a comma/],
    ['a.json', '{"prompt": "a",\n"Prompt": "b"}', /line 2: "prompt" was already given on line 1/],
    [
      'a.json',
      '{"prompt": "a"},\n/*\n*/{"prompt": "b"}\n{prompt: "c"}',
      /line 4: .*straight double quotes, but found "prompt: /,
    ],
    ['a.json', '{"jobs":\n[\n"a",\n', /line 2: This "\[" is never closed/],
    ['a.json', '["a",\n"b\nc"]', /line 2: This string has no closing quote/],
    ['a.json', '["a"]\n/* b\n', /line 2: This "\/\*" is never closed/],
    ['a.json', '["a"]\n]', /line 2: Expected a JSON value, but found "\]"/],
    ['a.json', '['.repeat(100_000), /line 1: .*nested/],
    ['a.jsonl', '{"prompt": "a"}\n{"prompt": "b"\n{"prompt": "c"}', /line 2: This "\{" is never closed/],
    ['a.jsonl', '{"prompt": "C:\\dir"}', /line 1: .*backslash/],
    ['a.yaml', 'job:\n  - prompt: a', /line 1: Unknown field "job". Did you mean "jobs"/],
    ['a.yaml', 'jobs:\n  - prompt: a\n    prompt: b', /line 3: "prompt" was already given on line 2/],
    ['a.yaml', 'jobs:\n  - prompt: Note: this', /line 2: .*in quotes/],
    ['a.yaml', 'jobs:\n  - prompt: "One\n  - prompt: Two\n\n', /line 2: Missing closing/],
    ['a.yaml', '- prompt: a\n  verify: ! grep TODO a', /line 2: YAML reads "!" as a tag/],
    ['a.yaml', '- prompt: a\n  verify: [ -f a ]', /line 2: verify: This value is a list/],
    ['a.yaml', 'for_each:\n  files: **/*.js', /line 2: .*alias.*in quotes/],
    ['a.yaml', 'for_each:\n  scope: [{{path}}]', /line 2: .*"\{\{path\}\}"/],
    ['a.yaml', 'for_each:\n  prompt: {{path}} is old', /line 2: .*"\{\{path\}\}"/],
    ['a.yaml', 'for_each:\n  files: a\n  promt: b', /line 3: Unknown field "promt"/],
    ['a.yaml', 'for_each:\n  files: a\n  max_turns: 2.5', /line 3: for_each.max_turns: /],
    ['a.yaml', 'jobs: [a]\n---\njobs: [b]', /line 3: A file holds one batch/],
    ['a.yaml', '- &a {metadata: *a}', /line 1: .*no such anchor/],
    ['a.yaml', BILLION_LAUGHS, /line \d+: With its aliases expanded/],
    ['a.yaml', `${'['.repeat(5000)}${']'.repeat(5000)}`, /line 1: .*nested/],
  ].map(([name, content, message]) => ({ name, content, message })),
)('$name is refused with $message', ({ name, content, message }) => {
  expect(() => read(name, content)).toThrow(message);
});
