import { existsSync, readFileSync } from 'node:fs';

/** The package's version. This file is two folders deep in the source, and three in the build. */
export function version(): string {
  const [inSource, inBuild] = [
    new URL('../../package.json', import.meta.url),
    new URL('../../../package.json', import.meta.url),
  ];
  return (JSON.parse(readFileSync(existsSync(inSource) ? inSource : inBuild, 'utf8')) as { version: string }).version;
}
