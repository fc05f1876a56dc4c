import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import {
  commandOf,
  detectVersion,
  INSTALL_HINT,
  isOlderThanTested,
  TESTED_VERSION,
} from '../../../agents/claude-code/program.ts';
import type { AgentProfile } from '../../../config/schema.ts';
import type { Setup } from '../../../config/setup.ts';
import { ProgramMissing } from '../../../sandbox/program.ts';
import type { Shell } from '../../../sandbox/types.ts';
import { shellsOf } from '../../../workspace/local.ts';
import { type Finding, fail, ok, warn } from './finding.ts';

/** Starts the program of each Claude Code agent the way a job would, and checks its version. */
export async function checkClaude(setup: Setup): Promise<Finding[]> {
  const agents = [...setup.config.agents].filter(([, { runner }]) => runner === 'claude-code');
  const root = await mkdtemp(join(tmpdir(), 'sluice-doctor-'));
  try {
    const shell = await (await shellsOf(setup)).open({ root, objectDirs: [] }, {});
    return await Promise.all(agents.map(([name, profile]) => checkAgent(shell, name, profile))).finally(() =>
      shell.close(),
    );
  } finally {
    await rm(root, { recursive: true, force: true });
  }
}

async function checkAgent(shell: Shell, name: string, profile: AgentProfile): Promise<Finding> {
  // The built-in "claude-code" agent always exists and is often unused, so its absence is only a warning.
  const isOptional = name === 'claude-code' && !profile.command && !profile.auth;
  const cannotRun = `The agent "${name}" cannot run.`;
  try {
    const found = await detectVersion(shell, commandOf(profile));
    if ('issue' in found) return (isOptional ? warn : fail)(`${cannotRun} ${found.issue}`, INSTALL_HINT);
    const detail = `The agent "${name}" runs Claude Code ${found.version}.`;
    return isOlderThanTested(found.version) ? warn(detail, `Upgrade it to ${TESTED_VERSION} or later.`) : ok(detail);
  } catch (error) {
    if (!(error instanceof ProgramMissing)) throw error;
    return isOptional
      ? warn(`claude is not on PATH. Only the agent "${name}" needs it.`, INSTALL_HINT)
      : fail(`${cannotRun} ${error.message}`);
  }
}
