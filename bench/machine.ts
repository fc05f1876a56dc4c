import { availableParallelism, cpus, loadavg } from 'node:os';

/** Call it before the work starts, so that the load is that of everything else. */
export const describeMachine = (): string =>
  `Node ${process.versions.node}, ${availableParallelism()} x ${cpus()[0]?.model}, load ${loadavg()[0]?.toFixed(1)} at the start.`;
