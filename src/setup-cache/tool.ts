import { runPooled } from '../process/shell-pool.ts';

interface ToolOptions {
  cwd: string;
  signal: AbortSignal;
  /** The highest exit code that is no failure. */
  maxExitCode?: number;
}

/** Runs a system program without the worker's secrets, and returns its output as a byte string (latin1). */
export async function runTool(program: string, args: string[], options: ToolOptions): Promise<string> {
  const { cwd, signal, maxExitCode = 0 } = options;
  const result = await runPooled(program, args, { cwd, env: { PATH: process.env.PATH, LC_ALL: 'C' }, signal });
  if ((result.exitCode ?? Infinity) <= maxExitCode) return result.stdout.toString('latin1');
  throw new Error(`${program} failed: ${result.stderr || result.status}`);
}
