import { execa } from 'execa';
import { turnToSpawn } from '../config/programs.ts';

interface ToolOptions {
  cwd: string;
  signal: AbortSignal;
  /** The highest exit code that is no failure. */
  maxExitCode?: number;
}

/** Runs a standard program without the worker's secrets, and returns its output as bytes, one to a character. */
export async function runTool(program: string, args: string[], options: ToolOptions): Promise<string> {
  const { cwd, signal, maxExitCode = 0 } = options;
  await turnToSpawn();
  signal.throwIfAborted();
  const result = await execa(program, args, {
    cwd,
    env: { PATH: process.env.PATH, LC_ALL: 'C' },
    extendEnv: false,
    stdin: 'ignore',
    encoding: 'latin1',
    cancelSignal: signal,
    reject: false,
  });
  signal.throwIfAborted();
  if ((result.exitCode ?? Infinity) <= maxExitCode) return result.stdout;
  throw new Error(`${program} failed: ${result.stderr || result.originalMessage}`);
}
