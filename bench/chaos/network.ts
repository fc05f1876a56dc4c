import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { isIsolated } from './namespaces.ts';
import type { Testbed } from './testbed.ts';

/** The address of Redis, the repository and the provider. It exists only in the run's own namespace. */
export const HUB = '10.0.0.1';

export interface Machine {
  /** The command prefix that runs a program on this machine. */
  wrapper: string[];
  /** While the link is down, packets are dropped silently. */
  setLink: (state: 'up' | 'down') => void;
}

const run = ([program = '', ...args]: string[]): void => void execFileSync(program, args, { stdio: 'pipe' });
const ip = (line: string, wrapper: string[] = []): void => run([...wrapper, 'ip', ...line.split(' ')]);

/**
 * Returns a function that adds a machine: a network namespace with a veth pair to the hub and no route to the others.
 */
export function createNetwork(testbed: Testbed): () => Machine {
  if (!isIsolated()) throw new Error('Refusing to create links outside the run’s own network namespace.');
  ip(`address add ${HUB}/32 dev lo`);
  let machines = 0;

  return () => {
    const number = ++machines;
    const [namespace, veth, subnet] = [join(testbed.folder('network'), `${number}`), `veth${number}`, `10.0.${number}`];
    const wrapper = ['nsenter', `--net=${namespace}`];
    writeFileSync(namespace, '');
    run(['unshare', `--net=${namespace}`, 'true']);
    testbed.defer(() => run(['umount', namespace]));

    run(['ip', 'link', 'add', veth, 'type', 'veth', 'peer', 'name', 'eth0', 'netns', namespace]);
    ip(`address add ${subnet}.1/24 dev ${veth}`);
    ip(`link set ${veth} up`);
    ip(`address add ${subnet}.2/24 dev eth0`, wrapper);
    ip('link set lo up', wrapper);
    ip('link set eth0 up', wrapper);
    ip(`route add default via ${subnet}.1`, wrapper);
    return { wrapper, setLink: (state) => ip(`link set ${veth} ${state}`) };
  };
}
