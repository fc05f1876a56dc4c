import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

/** A path in Sluice's own package. This code is two folders deep in it, in the source and in the build alike. */
export const inPackage = (path: string): string => fileURLToPath(new URL(`../../${path}`, import.meta.url));

/** The `sluice` command, for starting another process of it. */
export const MAIN = inPackage('dist/bin/main.js');

export const version = (): string =>
  (JSON.parse(readFileSync(inPackage('package.json'), 'utf8')) as { version: string }).version;
