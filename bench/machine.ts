import { availableParallelism, cpus, loadavg } from 'node:os';

/** Call this before the benchmark starts, so that the load average excludes the benchmark itself. */
export const describeMachine = (): string =>
  `Node ${process.versions.node}, ${availableParallelism()} x ${cpus()[0]?.model}, load ${loadavg()[0]?.toFixed(1)} at the start.`;
