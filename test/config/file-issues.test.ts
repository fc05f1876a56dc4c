import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { loadConfig } from '../../src/config/config.ts';
import { readEnvironment } from '../../src/config/environment.ts';
import { tempDir } from '../support/temp.ts';

test('each issue gives its line and its fix, however its key is written', () => {
  const home = tempDir();
  const toml = `# max_concurrent = 2
max_concurrent = "4"
agents.a.system_prompt = """
max_turns = 0
"""
sandbox = { network = "no" }

[providers."a.b"]
api = "claude"

[defaults]
max_turns = 0
timeout_seconds = [
  1,
]`;
  writeFileSync(join(home, 'sluice.toml'), toml);

  expect(() => loadConfig(readEnvironment({ HOME: home }, home))).toThrow(`is invalid:
  line 2, max_concurrent: Give a number, without quotes
  line 6, sandbox.network: Give true or false, without quotes
  line 9, providers.a.b.api: Give one of "anthropic", "openai-chat", "openai-responses"
  line 12, defaults.max_turns: Too small. Give more than 0
  line 13, defaults.timeout_seconds: Give a number, without quotes`);
});
