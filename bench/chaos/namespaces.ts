import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { readlinkSync } from 'node:fs';

/** The environment variable that holds the mount namespace in which the run was started. */
const HOST_NAMESPACE_VARIABLE = 'SLUICE_CHAOS_HOST_NAMESPACE';

const mountNamespace = (): string => readlinkSync('/proc/self/ns/mnt');

/** Whether this process can mount and create network links without affecting the host. */
export const isIsolated = (): boolean =>
  process.env[HOST_NAMESPACE_VARIABLE] !== undefined && process.env[HOST_NAMESPACE_VARIABLE] !== mountNamespace();

/**
 * Re-runs this program in new mount, network and PID namespaces, and exits with its exit code. The kernel removes its
 * processes, mounts and links however it ends. Returns only if namespaces are unavailable, with the reason.
 */
export async function rerunInNamespaces(): Promise<string> {
  const own = ['--mount', '--net', '--pid', '--mount-proc', '--kill-child'];
  // The shell stays as PID 1, to reap orphans.
  const init = ['sh', '-c', 'ip link set lo up && "$@"; exit $?', 'init'];
  let reason = '';
  for (const flags of [own, ['--map-root-user', ...own]]) {
    const trial = spawnSync('unshare', [...flags, ...init, 'true'], { encoding: 'utf8' });
    reason = trial.error?.message ?? trial.stderr.trim();
    if (trial.status !== 0) continue;

    const program = [process.execPath, ...process.execArgv, ...process.argv.slice(1)];
    const env = { ...process.env, [HOST_NAMESPACE_VARIABLE]: mountNamespace() };
    const inner = spawn('unshare', [...flags, ...init, ...program], { env, stdio: 'inherit' });
    // Ctrl-C also reaches the inner process, which cleans up.
    process.on('SIGINT', () => {}).on('SIGTERM', () => inner.kill('SIGKILL'));
    const [code] = (await once(inner, 'exit')) as [number | null];
    process.exit(code ?? 1);
  }
  return `It needs Linux, \`unshare\`, \`ip\` (iproute2), and root or user namespaces (${reason}).`;
}
