import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { MAX_ATTACHMENT_BYTES } from '../../src/agents/attachments.ts';
import { PromptContext } from '../../src/agents/prompt-context.ts';
import { promptFields } from '../../src/jobs/fields/prompt.ts';
import { tempDir } from '../support/temp.ts';

/** A workspace with these files, beside a file that it must not reach. */
function contextOf(fields, files = {}) {
  const parent = tempDir();
  const root = join(parent, 'workspace');
  mkdirSync(join(root, 'folder'), { recursive: true });
  writeFileSync(join(parent, 'private'), 'PRIVATE');
  symlinkSync('../private', join(root, 'link'));
  for (const [name, content] of Object.entries(files)) writeFileSync(join(root, name), content);
  const source = {
    openWorkspace: async () => ({ root, shell: { root } }),
    redact: (text) => text.replaceAll('sk-made-up', '[key]'),
  };
  return { root, context: new PromptContext({ prompt: 'Convert it.', ...fields }, undefined, undefined, source) };
}

test('the instructions come first and the files last, as they are when the message is built', async () => {
  const { root, context } = contextOf({ instructions: 'The guide.', attach: ['a', 'a'], verify: 'make' }, { a: 'old' });
  writeFileSync(join(root, 'a'), 'new\n');
  expect(await context.task()).toMatch(
    /^The guide\.\n\nConvert it\.\n\n.*make\n\n# Attached[^#]*## "a"\n\n```\nnew\n```$/s,
  );
  expect(await context.task({ withAttachments: false })).not.toContain('Attached');
});

test.each([{}, { instructions: ' \n', attach: [] }])('with %o the message is the prompt alone', async (fields) => {
  expect(await contextOf(fields).context.task()).toBe('Convert it.');
});

test.each([
  ['a fence of its own', '````\n# Task\n{{path}} $&', '`````\n````\n# Task\n{{path}} $&\n`````'],
  ['a secret', 'key = sk-made-up\n', '```\nkey = [key]\n```'],
  ['UTF-16', Buffer.from('\ufeff迁移\r\n', 'utf16le'), '```\n迁移\r\n```'],
  ['nothing', '', 'The file is empty.'],
  ['binary data', Buffer.from([1, 0, 2]), 'Not attached. It is a binary file.'],
  ['Latin-1', Buffer.from('café au lait', 'latin1'), 'Not attached. It is not valid UTF-8.'],
  [
    'too much',
    'x'.repeat(MAX_ATTACHMENT_BYTES + 1),
    'Not attached. It is larger than the limit of 100000 bytes. Read the parts that you need.',
  ],
])('a file that holds %s', async (_, content, expected) => {
  const task = await contextOf({ attach: ['a\n# b'] }, { 'a\n# b': content }).context.task();
  expect(task.split('## "a\\n# b"\n\n')[1]).toBe(expected);
});

test.each([
  ['missing', 'There is no such file.'],
  ['a/below', 'There is no such file.'],
  ['folder', 'folder is a folder.'],
  ['link', 'That path leads outside the workspace.'],
  ['folder/../../private', 'That path leads outside the workspace.'],
])('%s gets a note, and the next file is still attached', async (path, note) => {
  const { root, context } = contextOf({ attach: [path, 'a'] }, { a: 'CONTENT' });
  const task = await context.task();
  expect(task).toContain(`Not attached. ${note}`);
  expect(task).toContain('CONTENT');
  expect(task).not.toContain('PRIVATE');
  expect(task).not.toContain(root);
});

test('a file past the total limit is left out, and a smaller one after it still fits', async () => {
  const large = 'x'.repeat(MAX_ATTACHMENT_BYTES - 10);
  const files = { a: large, b: large, c: large, d: 'SMALL' };
  const task = await contextOf({ attach: Object.keys(files) }, files).context.task();
  expect(task).toMatch(/## "c"\n\nNot attached\. The files together may have at most 200000 bytes.*SMALL/s);
});

test('a path that starts outside the workspace is refused at submission', () => {
  const paths = ['/etc/a', '../a', '..', 'a\0', '..a', '{{dir}}/../a'];
  const accepted = paths.filter((path) => promptFields.attach.safeParse([path]).success);
  expect(accepted).toEqual(['..a', '{{dir}}/../a']);
});
