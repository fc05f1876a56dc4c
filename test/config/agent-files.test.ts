import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { loadConfig } from '../../src/config/config.ts';
import { readEnvironment } from '../../src/config/environment.ts';
import { tempDir } from '../support/temp.ts';

function load(files, base = tempDir()) {
  for (const [name, content] of Object.entries({ 'project/sluice.toml': '', ...files })) {
    mkdirSync(dirname(join(base, name)), { recursive: true });
    writeFileSync(join(base, name), content);
  }
  return loadConfig(readEnvironment({ HOME: join(base, 'home'), SLUICE_CONFIG: 'project/sluice.toml' }, base));
}

const file = (head, body = 'Review.') => `---\n${head}\n---\n\n${body}\n`;

function read(content, toml = '') {
  const { agents, warnings } = load({ 'project/.claude/agents/a.md': content, 'project/sluice.toml': toml });
  return { profile: agents.get('a'), warnings };
}

const PLAIN = file('name: a\ndescription: Finds bugs\ntools: Read, Grep\nmodel: inherit', 'Review.\n\n---\nBe brief.');

test.each([
  ['plain', PLAIN],
  ['with a BOM and CRLF', `\uFEFF${PLAIN.replaceAll('\n', '\r\n')}`],
  ['in UTF-16', Buffer.from(`\uFEFF${PLAIN}`, 'utf16le')],
  ['with extra spaces', `\n${PLAIN.replaceAll(/^(---|tools.*)$/gm, '$1 ').replace('--- \nBe', '---\nBe')}`],
  ['with a flow list', PLAIN.replace('Read, Grep', '["Read", Grep] # no more')],
  ['with a block list', PLAIN.replace(' Read, Grep', '\n  - Read\n  - Grep')],
  ['with no space after a colon', PLAIN.replace('tools: Read, ', 'tools:Read ')],
  ['with the key of a slash command', PLAIN.replace('tools', 'allowed-tools')],
  ['with no name', PLAIN.replace('name: a\n', '')],
])('a file %s is a profile', (_, content) => {
  expect(read(content)).toEqual({
    profile: { description: 'Finds bugs', system_prompt: 'Review.\n\n---\nBe brief.', tools: ['read_file', 'grep'] },
    warnings: [],
  });
});

test('a description that is not YAML loses nothing', () => {
  const description = 'Use when: tests fail. <example>\nuser: "help"\nassistant: on it</example>';
  const { profile } = read(file(`description: ${description}\ntools:\n- Edit\n- MultiEdit\ncolor: red\nmaxTurns: 7`));
  expect(profile).toMatchObject({ description, tools: ['edit_file'], max_turns: 7 });
});

test('an agent never gets more tools than its file allows', () => {
  const narrowed = read(file('tools: Write, Bash(git add:*, git commit:*), mcp__db__query, Task(worker), Agent'));
  expect(narrowed.profile.tools).toEqual(['write_file', 'task']);
  expect(narrowed.warnings).toEqual([expect.stringMatching(/a\.md.*git commit:\*\), mcp__db__query, Task\(worker\)/)]);
  expect(read(file('tools: WebSearch')).profile.tools).toEqual([]);
  expect(read(file('tools:')).profile.tools).toEqual([]);
  expect(read(file('tools: *')).profile.tools).toContain('bash');
  expect(read(file('disallowedTools: Write, Bash(rm:*), WebFetch')).profile).toEqual({
    system_prompt: 'Review.',
    disallowed_tools: ['write_file', 'bash'],
  });
  expect(read(file('permissionMode: plan')).profile.disallowed_tools).toContain('edit_file');
});

test('an alias for a model is inherited, unless a provider has a model of that name', () => {
  const toml = '[providers.main]\napi = "anthropic"\n[providers.main.models.haiku]';
  const modelOf = (model) => read(file(`model: ${model}`), toml).profile.model;
  expect(['Sonnet', 'opus[1m]', 'haiku', 'my-model'].map(modelOf)).toEqual([undefined, undefined, 'haiku', 'my-model']);
});

test('the project wins over the home folder, and sluice.toml over both', () => {
  const { agents } = load({
    'home/.claude/agents/mine.md': file('description: home'),
    'home/.claude/agents/both.md': file('description: home\nmodel: big'),
    'project/.claude/agents/team/other-name.md': file('name: both\ndescription: project\ntools: Read', 'Team.'),
    'project/sluice.toml': '[agents.both]\ndescription = "table"',
  });
  expect(agents.get('mine').description).toBe('home');
  expect(agents.get('both')).toEqual({ description: 'table', system_prompt: 'Team.', tools: ['read_file'] });
});

test('each bad file is a warning that names it, and the rest load', () => {
  const base = tempDir();
  const folder = 'project/.claude/agents';
  mkdirSync(join(base, folder), { recursive: true });
  symlinkSync('nowhere', join(base, folder, 'dangling.md'));
  const contents = {
    'README.md': '# Our agents',
    'binary.md': Buffer.from([0xc3, 0x28]),
    'good.md': file('name: good'),
    'map.md': file('tools:\n  Read: true'),
    'twin.md': file('name: good'),
    '._good.md': 'resource fork',
  };
  const files = Object.entries(contents).map(([name, content]) => [`${folder}/${name}`, content]);
  const { agents, warnings } = load(Object.fromEntries(files), base);
  expect([...agents.keys()].slice(4)).toEqual(['good']);
  expect(warnings.map((it) => /(\w+)\.md/.exec(it)[1])).toEqual(['README', 'binary', 'dangling', 'map', 'twin']);
});

test("a command's paths start from the configuration's folder", () => {
  const base = tempDir();
  const toml = '[agents.a]\nrunner = "command"\ncommand = ["bin/run", "./agent.mjs", "./absent", "agent.mjs"]';
  const { agents } = load({ 'project/sluice.toml': toml, 'project/agent.mjs': '' }, base);
  const absolute = ['project/bin/run', 'project/agent.mjs'].map((path) => join(base, path));
  expect(agents.get('a').command).toEqual([...absolute, './absent', 'agent.mjs']);
});

test.each([
  ['runner = "command"', 'agents.a.command: Give the program'],
  ['runner = "command"\ncommand = []', 'Name a program'],
  ['runner = "command"\ncommand = "codex exec"', 'as a list'],
  ['command = ["codex"]', 'Set runner = "command"'],
  ['auth = "own-login"', 'agents.a.auth'],
])('a table with %j is refused', (table, message) => {
  expect(() => load({ 'project/sluice.toml': `[agents.a]\n${table}` })).toThrow(message);
});
