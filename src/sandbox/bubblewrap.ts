import { findProgram } from '../process/lookup.ts';
import type { Host } from './host.ts';
import { type MountOptions, mountArguments, SANDBOX_PATHS } from './mounts.ts';

/** Returns the argv prefix that runs a command in the sandbox. */
export async function bubblewrap(program: string, options: MountOptions, network: boolean): Promise<string[]> {
  return [
    program,
    '--unshare-all',
    ...(network ? ['--share-net'] : []),
    // With capabilities, root could unmount the mounts that hide files.
    '--cap-drop',
    'ALL',
    '--new-session',
    '--die-with-parent',
    // The kernel ends a PID namespace with its first process, and reports that exit only once the rest are gone.
    '--as-pid-1',
    ...(await mountArguments(options)),
    '--chdir',
    SANDBOX_PATHS.root,
    '--',
  ];
}

export function findBubblewrap(host: Host): { program: string } | { reason: string } {
  if (process.platform !== 'linux') return { reason: 'bubblewrap runs only on Linux. Run the workers on Linux.' };
  const program = findProgram('bwrap', host.helperEnv);
  return program
    ? { program }
    : { reason: 'bubblewrap is not installed. Install it, as with `apt install bubblewrap`.' };
}

export function explainFailure(output: string): string {
  return (
    `bubblewrap does not work here (${output.trim() || 'it gave no reason'}). It needs user namespaces: ` +
    'allow them in the seccomp and AppArmor profiles of the container, or in the settings of the host.'
  );
}
