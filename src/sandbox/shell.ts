import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { passwdWithHome } from './account.ts';
import { bubblewrap } from './bubblewrap.ts';
import { type Cache, linkCaches } from './caches.ts';
import { type Command, runProcessTree } from './command.ts';
import { cleanEnvironment } from './environment.ts';
import { withHint } from './hints.ts';
import { copyHomeFiles, type HomeFile } from './home-files.ts';
import type { Host } from './host.ts';
import { type RequiredPaths, SANDBOX_PATHS } from './mounts.ts';
import { createPrivateFolder } from './private-folder.ts';
import { filesOf, locateProgram } from './program.ts';
import type { CommandResult, ExecOptions, ExecResult, RunOptions, Shell } from './types.ts';

/** The settings that all shells of one worker share. */
export interface ShellSettings {
  host: Host;
  dir: string;
  interpreter: string;
  /** The bubblewrap program. Without it there is no sandbox. */
  bwrap?: string;
  network: boolean;
  caches: Cache[];
  homeFiles: HomeFile[];
  passEnv: string[];
  hidden: string[];
}

type CommandRequest = Omit<Command, 'wrapper' | 'cwd' | 'marker' | 'scratchPath'>;

export async function openShell(
  { host, dir, interpreter, bwrap, network, caches, homeFiles, passEnv, hidden }: ShellSettings,
  workspace: { root: string; objectDirs: string[] },
  jobEnv: Record<string, string>,
): Promise<Shell> {
  const folder = await createPrivateFolder(host, dir);
  try {
    await copyHomeFiles(homeFiles, folder.home);
    await linkCaches(caches, host.home, folder.home);
    if (bwrap) await writeFile(folder.passwd, await passwdWithHome(SANDBOX_PATHS.home));
  } catch (error) {
    await folder.remove();
    throw error;
  }
  const visible = bwrap ? SANDBOX_PATHS : { root: workspace.root, home: folder.home, temp: folder.temp };
  const env = cleanEnvironment(host, passEnv, visible, jobEnv);

  const closing = new AbortController();
  const running = new Set<Promise<unknown>>();
  let commands = 0;
  let closed: Promise<void> | undefined;

  async function launch(request: CommandRequest, required: RequiredPaths): Promise<CommandResult> {
    const number = ++commands;
    return runProcessTree(host, {
      ...request,
      env: { ...env, ...request.env },
      wrapper: bwrap ? await bubblewrap(bwrap, { host, workspace, folder, caches, hidden, required }, network) : [],
      cwd: workspace.root,
      marker: `${folder.id}.${number}.`,
      scratchPath: join(folder.path, `command-${number}`),
      signal: AbortSignal.any([request.signal, closing.signal]),
    });
  }

  async function run(text: string, options: RunOptions): Promise<CommandResult> {
    const request = { ...options, argv: [interpreter, '-c', '--', text], env: {} };
    return withHint(await launch(request, { files: [], writable: [] }), { sandboxed: bwrap !== undefined, network });
  }

  async function exec([name = '', ...args]: string[], { expose = [], ...options }: ExecOptions): Promise<ExecResult> {
    const argv = [await locateProgram(host, name, bwrap ? hidden : []), ...args];
    const required = { files: await filesOf(argv), writable: expose };
    const { exitCode, output } = await launch({ ...options, argv, timeoutMs: Number.POSITIVE_INFINITY }, required);
    return { exitCode, stderr: output };
  }

  function track<T>(result: Promise<T>): Promise<T> {
    running.add(result);
    return result.finally(() => running.delete(result));
  }

  async function close(): Promise<void> {
    closing.abort(new Error('The shell is closed.'));
    await Promise.allSettled(running);
    await folder.remove();
  }

  return {
    root: visible.root,
    home: { inside: visible.home, outside: folder.home },
    temp: folder.temp,
    get hasRun() {
      return commands > 0;
    },
    run: (text, options) => track(run(text, options)),
    exec: (argv, options) => track(exec(argv, options)),
    close: () => (closed ??= close()),
  };
}
