import { readFileSync } from 'node:fs';

/** The CPU time of a process and of every program that it has run, living or ended, in seconds. Linux only. */
export function cpuSeconds(pid: number): number {
  try {
    // After the name come eleven other fields, and then utime, stime, cutime and cstime, in hundredths of a second.
    const ticks = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ').at(-1)?.split(' ').slice(11, 15) ?? [];
    const children = readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').match(/\d+/g) ?? [];
    return sum(ticks.map(Number)) / 100 + sum(children.map((child) => cpuSeconds(Number(child))));
  } catch (error) {
    // A process that has just ended counts towards its parent from now on.
    if (['ENOENT', 'ESRCH'].includes((error as NodeJS.ErrnoException).code ?? '')) return 0;
    throw error;
  }
}

const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0);
