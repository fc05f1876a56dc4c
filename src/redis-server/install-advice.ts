import { findProgram } from '../process/lookup.ts';

const INSTALLERS = [
  { tool: 'apt-get', command: 'apt-get install redis-server' },
  { tool: 'dnf', command: 'dnf install redis' },
  { tool: 'apk', command: 'apk add redis' },
  { tool: 'pacman', command: 'pacman -S valkey' },
  { tool: 'zypper', command: 'zypper install redis' },
];

export interface Machine {
  platform: NodeJS.Platform;
  env: NodeJS.ProcessEnv;
  isRoot: boolean;
  /** As on Ubuntu 22.04, where the usual command would install a server that is then refused. */
  packageIsTooOld: boolean;
}

/** The one thing to do on this machine to get a server. */
export function installAdvice({ platform, env, isRoot, packageIsTooOld }: Machine): string {
  const has = (tool: string): boolean => findProgram(tool, env) !== undefined;
  const installer = platform === 'darwin' || packageIsTooOld ? undefined : INSTALLERS.find(({ tool }) => has(tool));
  if (installer) return `Install it with:\n\n  ${isRoot ? '' : 'sudo '}${installer.command}`;
  if (platform === 'darwin' || has('brew')) return 'Install it with:\n\n  brew install redis';
  return 'Put a recent redis-server or valkey-server on PATH, or micromamba, with which Sluice can fetch one.';
}
