import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { isEnclosed } from './namespaces.ts';
import type { Site } from './site.ts';

/** Where the machines find Redis, the repository and the provider. It exists only in the run's own namespace. */
export const HUB = '10.0.0.1';

export interface Machine {
  /** Runs a command on it. */
  wrapper: string[];
  /** While its cable is out, packets vanish, and neither end is told. */
  setLink: (state: 'up' | 'down') => void;
}

const run = ([program = '', ...args]: string[]): void => void execFileSync(program, args, { stdio: 'pipe' });
const ip = (line: string, wrapper: string[] = []): void => run([...wrapper, 'ip', ...line.split(' ')]);

/** Gives a way to add machines: network namespaces, each with a veth pair to the hub and no way to another. */
export function createNetwork(site: Site): () => Machine {
  if (!isEnclosed()) throw new Error('Links are made only in a network namespace of the run’s own.');
  ip(`address add ${HUB}/32 dev lo`);
  let machines = 0;

  return () => {
    const number = ++machines;
    const [namespace, cable, subnet] = [join(site.folder('network'), `${number}`), `cable${number}`, `10.0.${number}`];
    const wrapper = ['nsenter', `--net=${namespace}`];
    writeFileSync(namespace, '');
    run(['unshare', `--net=${namespace}`, 'true']);
    site.defer(() => run(['umount', namespace]));

    run(['ip', 'link', 'add', cable, 'type', 'veth', 'peer', 'name', 'eth0', 'netns', namespace]);
    ip(`address add ${subnet}.1/24 dev ${cable}`);
    ip(`link set ${cable} up`);
    ip(`address add ${subnet}.2/24 dev eth0`, wrapper);
    ip('link set lo up', wrapper);
    ip('link set eth0 up', wrapper);
    ip(`route add default via ${subnet}.1`, wrapper);
    return { wrapper, setLink: (state) => ip(`link set ${cable} ${state}`) };
  };
}
