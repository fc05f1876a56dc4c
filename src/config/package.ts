import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

/** Resolves a path from the package root. This file is two folders deep in both the source and the build. */
export const inPackage = (path: string): string => fileURLToPath(new URL(`../../${path}`, import.meta.url));

/** The entry point of the `sluice` command, for starting another Sluice process. */
export const MAIN = inPackage('dist/bin/main.js');

export const version = (): string =>
  (JSON.parse(readFileSync(inPackage('package.json'), 'utf8')) as { version: string }).version;
