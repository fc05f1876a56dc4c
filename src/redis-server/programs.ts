import { execFile } from 'node:child_process';
import { basename, delimiter, isAbsolute, join } from 'node:path';
import { isProgram } from '../config/programs.ts';

/** Every program of that name on PATH, in order. Links stay unresolved: Debian's Redis acts on the name it is run by. */
export function onPath(name: string, env: NodeJS.ProcessEnv): string[] {
  const folders = new Set(env.PATH?.split(delimiter).filter((folder) => isAbsolute(folder)));
  return [...folders].map((folder) => join(folder, name)).filter(isProgram);
}

export interface RunOptions {
  env: NodeJS.ProcessEnv;
  cwd?: string;
  signal: AbortSignal;
}

/** Gives a program's output, or throws its last words. Unlike execa, it returns at the signal even if a helper hangs. */
export function run(command: string, args: string[], options: RunOptions): Promise<{ stdout: string; stderr: string }> {
  return new Promise((resolve, reject) => {
    const child = execFile(command, args, { ...options, maxBuffer: 2 ** 26 }, (error, stdout, stderr) => {
      if (!error) return resolve({ stdout, stderr });
      child.kill('SIGKILL');
      const why = options.signal.aborted ? 'it took too long' : lastLines(stderr || stdout || error.message);
      reject(new Error(`${basename(command)} failed: ${why}`));
    });
    child.stdin?.end();
  });
}

export function lastLines(output: string): string {
  return output
    .trim()
    .split(/\s*\n\s*/)
    .slice(-3)
    .join(' ');
}
