import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { makeRepo } from '../support/repo.ts';
import { deadWith, runAll, simulateTasks } from '../support/tasks.ts';
import { tempDir } from '../support/temp.ts';
import { delegate, run, startWithClaude, step } from './support.ts';

const badRequest = {
  status: 400,
  body: { type: 'error', error: { type: 'invalid_request_error', message: 'No such parameter.' } },
};

test.for(['gateway', 'own-login'])(
  'with auth = %s and no sandbox, Claude Code recovers from broken streams and bad calls',
  async (auth) => {
    const simulator = await simulateTasks(
      { broken: [step(0), step(1), step(2)], badCalls: [delegate('helper'), run('seq 200000; echo 完 > ü.txt')] },
      { faults: { broken: { 1: ['cut'], 2: ['stream_error'] }, invalid: { 0: Array(20).fill(badRequest) } } },
    );
    const HOME = tempDir();
    mkdirSync(join(HOME, '.claude'));
    const sluice = await startWithClaude(simulator, {
      profile: { auth },
      config: { sandbox: { mode: 'off' } },
      env: {
        HOME,
        ANTHROPIC_BASE_URL: simulator.url,
        ANTHROPIC_API_KEY: simulator.key,
        // A provider's key is withheld from an own login, under any name.
        ...(auth === 'own-login' && { TEST_KEY: 'sk-another-made-up-key' }),
      },
    });
    const repo = makeRepo();
    const { broken, badCalls, invalid } = await runAll(sluice, {
      broken: { repo: repo.path },
      badCalls: { repo: repo.path },
      invalid: {},
    });

    expect(broken).toMatchObject({ state: 'succeeded', result: { text: 'finished broken' } });
    expect(repo.read(broken.branch, 'steps.txt')).toBe('0\n1\n2\n');
    expect(badCalls).toMatchObject({ state: 'succeeded', failed_attempts: 0, result: { files: ['ü.txt'] } });
    expect(simulator.callsOf('helper')).toEqual([]);
    expect(invalid).toMatchObject(deadWith('invalid_request'));
    const { stdout } = await sluice.command(['logs', badCalls.id]).result();
    expect(stdout).toMatch(/TASK:badCalls.*seq 200000.*finished badCalls/s);
  },
);
