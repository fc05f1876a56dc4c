import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { readlinkSync } from 'node:fs';

/** Names the mount namespace that the run has left. */
const LEFT = 'SLUICE_CHAOS_LEFT';

const mountNamespace = (): string => readlinkSync('/proc/self/ns/mnt');

/** Whether this process may mount and make links without changing anything of the host. */
export const isEnclosed = (): boolean => process.env[LEFT] !== undefined && process.env[LEFT] !== mountNamespace();

/**
 * Runs this program again in mount, network and PID namespaces of its own, and exits as that does. The kernel then
 * ends its processes, mounts and links with it, however it ends. Returns only if that is impossible, with the reason.
 */
export async function enclose(): Promise<string> {
  const own = ['--mount', '--net', '--pid', '--mount-proc', '--kill-child'];
  // The shell stays, as the first process, to collect orphans.
  const init = ['sh', '-c', 'ip link set lo up && "$@"; exit $?', 'init'];
  let reason = '';
  for (const flags of [own, ['--map-root-user', ...own]]) {
    const trial = spawnSync('unshare', [...flags, ...init, 'true'], { encoding: 'utf8' });
    reason = trial.error?.message ?? trial.stderr.trim();
    if (trial.status !== 0) continue;

    const program = [process.execPath, ...process.execArgv, ...process.argv.slice(1)];
    const env = { ...process.env, [LEFT]: mountNamespace() };
    const inner = spawn('unshare', [...flags, ...init, ...program], { env, stdio: 'inherit' });
    // Ctrl-C reaches the run itself, which clears up.
    process.on('SIGINT', () => {}).on('SIGTERM', () => inner.kill('SIGKILL'));
    const [code] = (await once(inner, 'exit')) as [number | null];
    process.exit(code ?? 1);
  }
  return `It needs Linux, \`unshare\`, \`ip\` (iproute2), and root or user namespaces (${reason}).`;
}
