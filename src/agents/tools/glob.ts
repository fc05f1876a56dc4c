import { existsSync } from 'node:fs';
import picomatch from 'picomatch';
import { z } from 'zod';
import { listFiles } from './list-files.ts';
import { withMatcher } from './matcher.ts';
import { type ResolvedPath, resolveInside, type WorkspaceRoots } from './paths.ts';
import { firstPage } from './text.ts';
import type { Tool } from './tool.ts';

const MAX_FILES = 500;
/** Limited because the pattern is compiled on the worker's main thread. */
const MAX_PATTERN_LENGTH = 1000;

const input = z.object({ pattern: z.string().min(1) });

export const glob: Tool<z.infer<typeof input>> = {
  name: 'glob',
  description: 'List the files that match a glob, such as src/**/*.ts. Skips git-ignored files.',
  input,
  writes: false,
  async run({ pattern }, context) {
    if (pattern.length > MAX_PATTERN_LENGTH) throw new Error(`The pattern is over ${MAX_PATTERN_LENGTH} characters.`);
    const roots = await context.openWorkspace();
    const files = await findFiles(roots, pattern, context.signal);
    if (files.length === 0)
      return { content: `No files match.${pattern.includes('**') ? '' : ' Only ** enters folders.'}` };

    const page = firstPage(files, MAX_FILES);
    if (page.length < files.length) page.push(`[${files.length - page.length} more files. Narrow the pattern.]`);
    return { content: page.join('\n') };
  },
};

async function findFiles(roots: WorkspaceRoots, pattern: string, signal: AbortSignal): Promise<string[]> {
  const { start, rest } = await splitPattern(roots, pattern);
  if (!existsSync(start.real)) return [];
  const files = await listFiles(roots.root, start, signal);
  if (rest === '') return files;

  const prefix = start.relative && `${start.relative}/`;
  const below = files.filter((file) => file.startsWith(prefix)).map((file) => file.slice(prefix.length));
  const regex = picomatch.makeRe(rest, { dot: true });
  const matches = await withMatcher(regex, { signal }, (search) => search([below.join('\0')], '\0', Infinity));
  return matches.map(({ text }) => prefix + text);
}

/**
 * Splits a pattern into a literal path and a glob. A leading segment is literal if it has no glob characters, or if it
 * exists as written, like `app/[id]` or `(shop)`.
 */
async function splitPattern(roots: WorkspaceRoots, pattern: string): Promise<{ start: ResolvedPath; rest: string }> {
  const names = pattern.split('/');
  const pathOf = (count: number) => names.slice(0, count).join('/') || (count > 0 ? '/' : '');
  let taken = 0;
  for (const name of names) {
    const isPlain = !/[*?[\]{}()!\\]/.test(name);
    if (!isPlain && !(await exists(roots, pathOf(taken + 1)))) break;
    taken++;
  }
  return { start: await resolveInside(roots, pathOf(taken)), rest: names.slice(taken).join('/') };
}

function exists(roots: WorkspaceRoots, path: string): Promise<boolean> {
  return resolveInside(roots, path).then(
    ({ real }) => existsSync(real),
    () => false,
  );
}
