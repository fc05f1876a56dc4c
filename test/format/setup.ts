// This setup is shared by recording a fixture and loading it. Old fixtures depend on all of it, so only add to it.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { use } from '../../src/simulator/script.ts';
import { providerFor, startSluice } from '../support/daemon.ts';
import { bash, write } from '../support/tasks.ts';
import { tempDir } from '../support/temp.ts';

export const fixturePath = (version) => new URL(`../fixtures/format-${version}.jsonl`, import.meta.url);

/** Git's config maps this URL to a temporary folder, so that no stored value names that folder. */
export const REPO = 'git://127.0.0.1:1/shop.git';

export const KEYED_REQUEST = ['POST', '/v1/jobs', { prompt: 'TASK:keyed' }, { 'idempotency-key': 'order-17' }];

const writeOwnFile = ({ task }) => write(`${task}.txt`, `${task}\n`);
const delegate = (task) => ['task', { prompt: `TASK:${task}`, agent: 'brief' }];

export const SCRIPTS = {
  midway: [write('midway.txt', 'one\n'), bash('echo two >> midway.txt; sleep "${HOLD_SECONDS:-0}"')],
  parent: [{ tools: [delegate('quick-child'), delegate('slow-child')] }],
  dead: [writeOwnFile, use('give_up', { reason: 'Which schema?' })],
  scope: [bash('echo three >> midway.txt')],
  costly: [],
  others: [writeOwnFile],
};

/** Configures a daemon without starting it. Its providers cover every wire format. */
export function configure(simulator, repoPath, redis, env = {}) {
  const GIT_CONFIG_GLOBAL = join(tempDir(), 'gitconfig');
  writeFileSync(GIT_CONFIG_GLOBAL, `[url "${repoPath}"]\ninsteadOf = ${REPO}\n`);
  const config = {
    max_spawn_depth: 1,
    retention_days: 36_500,
    sandbox: { pass_env: ['HOLD_SECONDS'] },
    providers: {
      spent: providerFor(simulator, { api: 'openai-chat' }),
      slow: providerFor(simulator, { api: 'openai-responses' }),
      locked: providerFor(simulator),
    },
    // Each transcript holds its agent's prompt and tools, which would otherwise be most of the fixture.
    agents: {
      'general-purpose': { system_prompt: 'Work.', tools: ['write_file', 'bash', 'task', 'give_up'] },
      brief: { system_prompt: 'Work.', tools: ['write_file'] },
    },
  };
  return startSluice(simulator, { redis, config, env: { GIT_CONFIG_GLOBAL, ...env }, start: false });
}

/** Returns what users can see of the stored data, except for the end of a wait, which depends on the clock. */
export async function viewOf(store) {
  const page = { limit: 1000 };
  const view = {
    jobs: (await store.jobs.list({}, page)).items,
    batches: (await store.batches.list(page)).items,
    schedules: (await store.schedules.list()).map(({ view }) => view),
    overrides: (await store.limits.read()).overrides,
  };
  return JSON.parse(JSON.stringify(view, (name, value) => (name === 'wake_at' ? undefined : value)));
}
