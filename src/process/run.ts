import { spawnSync } from 'node:child_process';
import { type FileHandle, open } from 'node:fs/promises';
import { basename } from 'node:path';
import type { Readable } from 'node:stream';
import { type ChildProcess, killGroup, startProcess } from './start.ts';

export const MAX_OUTPUT_BYTES = 100_000_000;
/** The time between SIGTERM and SIGKILL, in which git removes its lock files. */
const KILL_GRACE_MS = 2000;

export interface RunOptions {
  /** The whole environment. Nothing is inherited. */
  env: NodeJS.ProcessEnv;
  cwd?: string;
  input?: Buffer;
  inputFile?: string;
  /** Receives standard output, which is then not returned. */
  outputFile?: string;
  /** The process is stopped if its standard output grows past this. */
  maxBytes?: number;
  timeoutMs?: number;
  /** Stops the process. The call rejects with the signal's reason once the process has exited. */
  signal?: AbortSignal;
  /** Runs the process in its own session: it has no terminal, Ctrl-C does not reach it, and its children stop with it. */
  detached?: boolean;
}

export interface RunResult {
  /** Undefined if the process could not start, was stopped, or was killed by a signal. */
  exitCode: number | undefined;
  stdout: Buffer;
  /** Trimmed. */
  stderr: string;
  /** How the process ended, for an error message: "exit code 1", "signal SIGKILL", or why it could not start. */
  status: string;
  exceeded?: 'timeout' | 'output';
  startError?: NodeJS.ErrnoException;
}

/** Runs a process to its end. Every failure is reported in the result, and only `signal` makes the call reject. */
export async function runProcess(program: string, args: string[], options: RunOptions): Promise<RunResult> {
  const { env, cwd, input, inputFile, outputFile, signal, detached } = options;
  let stdin: FileHandle | undefined;
  let stdout: FileHandle | undefined;
  try {
    if (inputFile) stdin = await open(inputFile);
    if (outputFile) stdout = await open(outputFile, 'w');
    const stdio = [stdin?.fd ?? (input?.length ? 'pipe' : 'ignore'), stdout?.fd ?? 'pipe', 'pipe'] as const;
    const child = await startProcess(program, args, { env, cwd, signal, detached, stdio: [...stdio] });
    child.stdin?.end(input);
    const result = await waitForExit(child, options);
    signal?.throwIfAborted();
    return result;
  } catch (error) {
    signal?.throwIfAborted();
    return failedToStart(error);
  } finally {
    await stdin?.close();
    await stdout?.close();
  }
}

export function failedToStart(error: unknown): RunResult {
  const startError = error as NodeJS.ErrnoException;
  return { exitCode: undefined, stdout: Buffer.alloc(0), stderr: '', status: startError.message, startError };
}

async function waitForExit(child: ChildProcess, options: RunOptions): Promise<RunResult> {
  const watcher = watch(child, options);
  const stdout = collect(child.stdout, options.maxBytes ?? MAX_OUTPUT_BYTES, () => watcher.stop('output'));
  const stderr = collect(child.stderr, MAX_OUTPUT_BYTES, () => watcher.stop('output'));
  await watcher.closed;
  watcher.dispose();

  return {
    exitCode: watcher.exceeded ? undefined : (child.exitCode ?? undefined),
    stdout: Buffer.concat(stdout),
    stderr: Buffer.concat(stderr).toString().trim(),
    status: exitStatus(child),
    exceeded: watcher.exceeded,
  };
}

interface Watcher {
  /** Settles once the process has exited and its pipes have closed. */
  closed: Promise<void>;
  isStopping: boolean;
  exceeded: RunResult['exceeded'];
  /** Sends SIGTERM, and SIGKILL after a grace period. */
  stop(limit?: RunResult['exceeded']): void;
  dispose(): void;
}

/** Stops `child` when the timeout passes or the signal aborts, until `dispose` is called. */
export function watch(child: ChildProcess, { timeoutMs, signal, detached }: RunOptions): Watcher {
  let killTimer: NodeJS.Timeout | undefined;

  const kill = (name: NodeJS.Signals): void => {
    if (detached) killGroup(child, name);
    else child.kill(name);
    // A descendant that the signal does not reach could hold the pipes open for ever.
    if (!detached || name === 'SIGKILL') for (const pipe of child.stdio) pipe?.destroy();
  };
  const onAbort = (): void => watcher.stop();
  let onClose = (): void => {};
  const deadline = timeoutMs === undefined ? undefined : setTimeout(() => watcher.stop('timeout'), timeoutMs);

  const watcher: Watcher = {
    closed: new Promise((resolve) => {
      onClose = resolve;
    }),
    isStopping: false,
    exceeded: undefined,
    stop(limit) {
      if (watcher.isStopping) return;
      watcher.isStopping = true;
      watcher.exceeded = limit;
      killTimer = setTimeout(kill, KILL_GRACE_MS, 'SIGKILL');
      kill('SIGTERM');
    },
    dispose() {
      child.off('close', onClose);
      signal?.removeEventListener('abort', onAbort);
      clearTimeout(deadline);
      clearTimeout(killTimer);
    },
  };
  child.once('close', onClose);
  signal?.addEventListener('abort', onAbort);
  if (signal?.aborted) watcher.stop();
  return watcher;
}

/** Returns a list that fills with the stream's chunks, up to `maxBytes`. */
function collect(stream: Readable | null, maxBytes: number, onOverflow: () => void): Buffer[] {
  const chunks: Buffer[] = [];
  let bytes = 0;
  stream?.on('data', (chunk: Buffer) => {
    bytes += chunk.length;
    if (bytes > maxBytes) onOverflow();
    else chunks.push(chunk);
  });
  return chunks;
}

export function exitStatus({ exitCode, signalCode }: ChildProcess): string {
  return signalCode ? `signal ${signalCode}` : `exit code ${exitCode}`;
}

/** Returns the output of a program that must succeed. Otherwise throws an error with the last lines that it printed. */
export async function runOrThrow(
  program: string,
  args: string[],
  options: RunOptions,
): Promise<{ stdout: string; stderr: string }> {
  const { exitCode, stdout, stderr, status, exceeded } = await runProcess(program, args, options);
  if (exitCode === 0) return { stdout: stdout.toString(), stderr };
  const reason = exceeded === 'timeout' ? 'it took too long' : lastLines(stderr || stdout.toString() || status);
  throw new Error(`${basename(program)} failed: ${reason}`);
}

/** The last three lines of some output, joined into one. */
export function lastLines(output: string): string {
  return output
    .trim()
    .split(/\s*\n\s*/)
    .slice(-3)
    .join(' ');
}

/** Returns a program's output, or undefined if it fails. This blocks the event loop, so the daemon must not call it. */
export function outputOfSync(
  program: string,
  args: string[],
  options: Pick<RunOptions, 'env' | 'cwd'>,
): string | undefined {
  const { status, stdout } = spawnSync(program, args, { ...options, encoding: 'utf8', maxBuffer: Infinity });
  return status === 0 ? stdout : undefined;
}
