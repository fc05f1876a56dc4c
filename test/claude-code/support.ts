import { networkInterfaces } from 'node:os';
import { use } from '../../src/simulator/script.ts';
import { startInProcess } from '../support/daemon.ts';

export const CLAUDE = process.env.CLAUDE_BIN;

const isIsolated = Object.values(networkInterfaces())
  .flat()
  .every((address) => address?.internal);
if (!CLAUDE || !isIsolated) throw new Error('Run these tests with `npm run test:claude`, which cuts off the network.');

export const run = (command) => use('Bash', { command });
export const create = (file_path, content) => use('Write', { file_path, content });
export const step = (number) => run(`echo ${number} >> steps.txt`);
export const delegate = (task) =>
  use('Agent', { description: task, prompt: `TASK:${task}`, subagent_type: 'general-purpose' });

export const claude = (more = {}) => ({ runner: 'claude-code', command: [CLAUDE], ...more });

/**
 * A daemon whose default agent is the real Claude Code, with `profile`. With `env` its worker is a real process, because
 * the runner reads an own login from the process's environment.
 */
export async function startWithClaude(simulator, { profile, config = {}, workers = 1, env, ...options } = {}) {
  const agents = { 'general-purpose': claude(profile), ...config.agents };
  const sluice = await startInProcess(simulator, {
    ...options,
    env,
    workers: env ? 0 : workers,
    config: { ...config, agents },
  });
  if (env && workers > 0) await sluice.worker({ SLUICE_DATA_DIR: sluice.dataDir });
  return sluice;
}

/** A scripted answer that also records the messages that the model was sent. */
export const recording = (requests, answer) => (call) => (requests.push(JSON.stringify(call.body.messages)), answer);

export const transcriptOf = async (sluice, { id }) =>
  (await sluice.ok('GET', `/v1/jobs/${id}/transcript?limit=1000`)).items;
