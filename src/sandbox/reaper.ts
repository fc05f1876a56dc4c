import { startProcess } from '../process/start.ts';
import type { Host } from './host.ts';

/** Every process of a command inherits this variable, whatever session or parent it moves to. */
export const MARKER = 'SLUICE_COMMAND';

/**
 * Waits for stdin to close. Then kills each process whose marker starts with $1 or that is in group or session $2, and
 * their descendants. The kernel closes stdin when the worker dies, so the script handles both a normal exit and `kill
 * -9`. It is a shell script because one runs for every command, and a Node process would take 40 MB.
 */
const SCRIPT = String.raw`
id=$1 group=$2
read -r _

# Prints "marked PID" for each marked process, and "PID STATE PARENT GROUP [SESSION]" for all.
processes() {
  if [ -r /proc/self/stat ]; then
    grep -lF "${MARKER}=$id" /proc/[0-9]*/environ | sed 's|/proc/\([0-9]*\)/environ|marked \1|'
    cat /proc/[0-9]*/stat | sed 's/ (.*) / /'
  else
    ps -axEww -o pid= -o state= -o ppid= -o pgid= -o command= |
      awk -v id="$id" 'index($0, "${MARKER}=" id) { print "marked", $1 } { print $1, $2, $3, $4 }'
  fi
}

targets() {
  processes | awk -v group="$group" '
    $1 == "marked" { target[$2]; next }
    $2 ~ /^Z/ { next }
    { parent[$1] = $3 }
    group != "" && ($4 == group || $5 == group) { target[$1] }
    END {
      do {
        grew = 0
        for (pid in parent) if (!(pid in target) && (parent[pid] in target)) { target[pid]; grew = 1 }
      } while (grew)
      for (pid in target) if (pid in parent) print pid
    }'
}

# Stopped processes cannot fork, so the second listing finds the children that a kill would have orphaned.
# The rounds are limited because a process of another user, or one stuck in the kernel, cannot be killed.
round=0
while pids=$(targets); [ -n "$pids" ] && [ $((round += 1)) -le 100 ]; do
  kill -s STOP $pids
  pids="$pids $(targets)"
  kill -s KILL $pids
  for pid in $pids; do kill -s 0 $pid && sleep 0.02 && break; done
done
[ -z "$group" ] || kill -s KILL -- "-$group"
`;

export interface Reaper {
  /** Ends the processes now, and settles once they are gone. */
  reap(): Promise<void>;
}

/** Starts a process that kills the marked processes when `reap` is called, or when this process dies. */
export async function startReaper(host: Host, markerPrefix: string, group?: number): Promise<Reaper> {
  const reaper = await startProcess('/bin/sh', ['-c', SCRIPT, 'sluice-reaper', markerPrefix, String(group ?? '')], {
    cwd: '/',
    env: host.helperEnv,
    // A signal for the worker's whole process group must not reach it.
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  const exited = new Promise((resolve) => reaper.once('exit', resolve));
  return {
    async reap() {
      reaper.stdin?.destroy();
      await exited;
    },
  };
}
