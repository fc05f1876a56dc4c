import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { BUILTIN_TOOLS, runTool, specOf } from '../../../src/agents/tools/toolbox.ts';
import { MODES, machine } from '../../sandbox/support.ts';
import { failure, toolCaller, workspace } from './support.ts';

const noWorkspace = new Error('The workspace would not open.');
const callWithoutWorkspace = (name, input, offered = BUILTIN_TOOLS) =>
  runTool(
    offered,
    { id: 'call', name, input },
    { openWorkspace: () => Promise.reject(noWorkspace), signal: new AbortController().signal },
  );

test('the tool specs have the documented arguments, and are compact', () => {
  const specs = BUILTIN_TOOLS.map(specOf);
  const signature = ({ name, parameters: { properties, required } }) =>
    `${name} ${Object.keys(properties)
      .map((key) => (required.includes(key) ? key : `${key}?`))
      .join(' ')}`;
  expect(specs.map(signature)).toEqual([
    'read_file path start_line? end_line?',
    'write_file path content',
    'edit_file path old_text new_text',
    'glob pattern',
    'grep pattern path?',
    'bash command timeout_seconds?',
    'report_progress completed_steps next_action blocker?',
    'give_up reason',
    'task prompt agent? scope?',
  ]);
  expect(JSON.stringify(specs)).not.toMatch(/\$schema|exclusiveM|additionalProperties|\d{10}/);
  expect(JSON.stringify(specs.filter(({ name }) => name !== 'task')).length).toBeLessThan(2500);
  expect(BUILTIN_TOOLS.filter(({ writes }) => writes).map(({ name }) => name)).toEqual([
    'write_file',
    'edit_file',
    'bash',
  ]);
});

test("a model's mistakes are results, and open no workspace", async () => {
  expect(await callWithoutWorkspace('bash', {}, BUILTIN_TOOLS.slice(0, 2))).toEqual(
    failure(/"bash".*read_file, write_file\./),
  );
  for (const input of ['{"path": "a', null, []]) {
    expect(await callWithoutWorkspace('read_file', input)).toEqual(failure(/not a JSON object/));
  }
  expect(await callWithoutWorkspace('read_file', { start_line: 'x' })).toEqual(
    failure(/path: .*string.*\nstart_line: .*number/),
  );
});

test('numbers, booleans and lists may come as strings, and text stays text', async () => {
  const input = z.object({
    text: z.string(),
    flag: z.boolean(),
    list: z.array(z.string()),
    nested: z.object({ counts: z.array(z.int()) }),
  });
  const echo = { name: 'echo', input, run: async (given) => ({ content: JSON.stringify(given) }) };
  const given = { text: '5', flag: 'False', list: '["a"]', nested: { counts: ['1', 2] } };
  expect(JSON.parse((await callWithoutWorkspace('echo', given, [echo])).content)).toEqual({
    text: '5',
    flag: false,
    list: ['a'],
    nested: { counts: [1, 2] },
  });
  expect(await callWithoutWorkspace('echo', { ...given, flag: '' }, [echo])).toEqual(failure(/flag: .*boolean/));
});

test('null and unknown fields are tolerated', async () => {
  expect(await workspace({ f: 'text' }).output('read_file', { path: 'f', end_line: null, why: 'curious' })).toBe(
    'text',
  );
});

test('a call rejects with the original error if the workspace cannot be opened or the signal is aborted', async () => {
  await expect(callWithoutWorkspace('read_file', { path: 'f' })).rejects.toBe(noWorkspace);
  const reason = new Error('cancelled');
  await expect(workspace().call('glob', { pattern: '*' }, AbortSignal.abort(reason))).rejects.toBe(reason);
});

test('every result is capped, well-formed and not blank', async () => {
  const echo = { name: 'echo', input: z.object({ content: z.string() }), run: async (output) => output };
  const output = async (content) => (await callWithoutWorkspace('echo', { content }, [echo])).content;
  expect(await output('')).toBe('[No output.]');
  expect(await output('\n')).toBe('\n[Only whitespace.]');
  expect(await output('a\ud83d\0')).toBe('a\ufffd␀');
  const long = await output('😀'.repeat(100_000));
  expect(long).toMatch(/^😀+\n\[\.\.\. \d+ bytes cut \.\.\.\]\n😀+$/u);
  expect(Buffer.byteLength(long)).toBeLessThan(33_000);
});

test('report_progress keeps a bounded report, and give_up its reason', async () => {
  const steps = Array.from({ length: 100 }, (_, n) => `${n} ${'x'.repeat(1000)}`);
  const { content, progress } = await callWithoutWorkspace('report_progress', {
    completed_steps: steps,
    next_action: 'Test',
    blocker: null,
  });
  expect([content, progress.next_action, progress.blocker]).toEqual(['Noted.', 'Test', undefined]);
  expect(progress.completed_steps.at(-1)).toMatch(/^99 x+…$/);
  expect(JSON.stringify(progress).length).toBeLessThan(5000);
  expect(await callWithoutWorkspace('give_up', { reason: 'No database' })).toEqual({
    content: 'Stopped.',
    gaveUp: 'No database',
  });
});

describe.each(MODES)('bash, with the sandbox %s', (mode) => {
  test('reports the exit code or the timeout, and shares its paths with the file tools', async () => {
    const { root, open } = machine();
    const { shell } = await open({ mode });
    const call = toolCaller({ root, shell });
    expect(await call('bash', { command: 'echo text >f; ln -s "$PWD/f" link', timeout_seconds: 1e12 })).toEqual({
      content: '[Exit code 0]',
      isError: false,
    });
    expect((await call('read_file', { path: `${shell.root}/link` })).content).toBe('text\n');
    expect(await call('bash', { command: 'printf no; exit 2' })).toEqual({
      content: 'no\n[Exit code 2]',
      isError: true,
    });
    expect(await call('bash', { command: 'sleep 300', timeout_seconds: 0.1 })).toEqual(
      failure(/Timed out after 0.1 s/),
    );
  });
});
