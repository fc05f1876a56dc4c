import { fileURLToPath } from 'node:url';
import { expect, inject, test } from 'vitest';
import { startProcess } from '../support/processes.ts';
import { tempDir } from '../support/temp.ts';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));

test.runIf(process.platform === 'linux')(
  'a short chaos run violates no invariant',
  async () => {
    const { command, env } = inject('redis');
    const PATH = [process.env.PATH, command.replace(/\/[^/]+$/, '')].join(':');
    const args = ['--import', 'tsx', 'bench/chaos/main.ts', '--seed', '3', '--faults', '14'];

    const { code, stdout, stderr } = await startProcess(process.execPath, args, {
      cwd: ROOT,
      env: { ...env, PATH, TMPDIR: tempDir() },
    }).result();

    expect(code, stdout + stderr).toBe(0);
    expect(stdout).toMatch(/Faults took effect +14 of 14/);
    expect(stdout).toMatch(/Work lands once +[1-9]\d* commits/);
    expect(stdout).toMatch(/Files match the conversation +[1-9]\d* calls/);
  },
  600_000,
);
