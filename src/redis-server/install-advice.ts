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
  /** The system's package is older than Sluice accepts, as on Ubuntu 22.04, so installing it would not help. */
  packageIsTooOld: boolean;
}

/** Tells the user how to install a server on this machine. */
export function installAdvice({ platform, env, isRoot, packageIsTooOld }: Machine): string {
  const has = (tool: string): boolean => findProgram(tool, env) !== undefined;
  const installer = platform === 'darwin' || packageIsTooOld ? undefined : INSTALLERS.find(({ tool }) => has(tool));
  if (installer) return `Install it with:\n\n  ${isRoot ? '' : 'sudo '}${installer.command}`;
  if (platform === 'darwin' || has('brew')) return 'Install it with:\n\n  brew install redis';
  return 'Put a recent redis-server or valkey-server on PATH, or install micromamba so that Sluice can fetch one.';
}
