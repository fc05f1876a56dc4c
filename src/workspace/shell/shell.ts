import { join } from 'node:path';
import { bubblewrap } from './bubblewrap.ts';
import { type Cache, linkCaches } from './caches.ts';
import { runCommand } from './command.ts';
import { cleanEnvironment } from './environment.ts';
import type { Host } from './host.ts';
import { INSIDE } from './mounts.ts';
import { createPrivateFolder } from './private-folder.ts';
import type { CommandResult, Shell } from './types.ts';

/** What all the shells of one worker share. */
export interface ShellSettings {
  host: Host;
  dir: string;
  interpreter: string;
  /** The bubblewrap program. Without it there is no sandbox. */
  bwrap?: string;
  network: boolean;
  caches: Cache[];
  passEnv: string[];
  hidden: string[];
}

export async function openShell(
  { host, dir, interpreter, bwrap, network, caches, passEnv, hidden }: ShellSettings,
  workspace: { root: string; borrows: string[] },
  jobEnv: Record<string, string>,
): Promise<Shell> {
  const folder = await createPrivateFolder(host, dir);
  await linkCaches(caches, host.home, folder.home).catch(async (error: unknown) => {
    await folder.remove();
    throw error;
  });
  const seen = bwrap ? INSIDE : { root: workspace.root, home: folder.home, temp: folder.temp };
  const env = { ...cleanEnvironment(host, passEnv, seen), ...jobEnv };

  const closing = new AbortController();
  const running = new Set<Promise<CommandResult>>();
  let commands = 0;
  let closed: Promise<void> | undefined;

  async function run(text: string, timeoutMs: number, signal: AbortSignal): Promise<CommandResult> {
    const number = ++commands;
    return runCommand(host, {
      text,
      interpreter,
      env,
      wrapper: bwrap ? await bubblewrap(bwrap, { host, workspace, folder, caches, hidden }, network) : [],
      cwd: workspace.root,
      marker: `${folder.id}.${number}.`,
      pipePath: join(folder.path, `output-${number}`),
      timeoutMs,
      signal,
    });
  }

  async function close(): Promise<void> {
    closing.abort(new Error('The shell is closed.'));
    await Promise.allSettled(running);
    await folder.remove();
  }

  return {
    root: seen.root,
    run(text, { timeoutMs, signal }) {
      const result = run(text, timeoutMs, AbortSignal.any([signal, closing.signal]));
      running.add(result);
      return result.finally(() => running.delete(result));
    },
    close: () => (closed ??= close()),
  };
}
