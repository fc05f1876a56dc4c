import { constants } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { shorten } from '../../jobs/text.ts';
import { binaryFileError, decodeExactly, encodingOf, isAscii, isBinary } from './encoding.ts';
import { listFiles } from './list-files.ts';
import { type Match, type Search, withMatcher } from './matcher.ts';
import { readStart, resolveInside, withFile } from './paths.ts';
import { compileRegex } from './regex.ts';
import { firstPage } from './text.ts';
import type { Tool } from './tool.ts';

const MAX_MATCHES = 200;
const MAX_LINE_LENGTH = 300;
/** These two limits bound the memory use of one search. */
const MAX_FILE_BYTES = 4 * 1024 * 1024;
const FILES_AT_ONCE = 16;

const input = z.object({ pattern: z.string().min(1), path: z.string().optional() });

export const grep: Tool<z.infer<typeof input>> = {
  name: 'grep',
  description: 'Find lines by regex in a file or folder (default: all). (?i) ignores case. Skips git-ignored files.',
  input,
  writes: false,
  async run({ pattern, path = '.' }, context) {
    const regex = compileRegex(pattern);
    const roots = await context.openWorkspace();
    const target = await resolveInside(roots, path);
    const files = await listFiles(roots.root, target, context.signal);
    const found = await withMatcher(regex, context, (search) => searchFiles(roots.root, files, search));
    const { lines, matched, tooLarge, binary, notUtf8 } = found;
    if (binary.includes(target.relative)) throw binaryFileError(target.relative);
    // A pattern that is not ASCII can also miss text in a file that shows no match.
    const inexact = notUtf8.filter((file) => matched.has(file) || !isAscii(pattern));

    const page = firstPage(lines, MAX_MATCHES);
    if (page.length < lines.length) page.push('[There are more matches. Narrow the pattern or the path.]');
    if (lines.length === 0) page.push('No matches.');
    if (tooLarge.length > 0) page.push(`[Not searched, as over 4 MiB: ${listSorted(tooLarge)}]`);
    if (inexact.length > 0) {
      page.push(`[Not valid UTF-8, so non-ASCII text may be shown wrongly or missed: ${listSorted(inexact)}]`);
    }
    return { content: page.join('\n') };
  },
};

async function searchFiles(root: string, files: string[], search: Search) {
  const lines: string[] = [];
  const matched = new Set<string | undefined>();
  const tooLarge: string[] = [];
  const binary: string[] = [];
  const notUtf8: string[] = [];
  const textOf = async (relative: string) => {
    const path = { real: join(root, relative), relative };
    // Skip symlinks, pipes and unreadable files.
    const bytes = await withFile(path, constants.O_RDONLY, (file) => readStart(file, MAX_FILE_BYTES + 1)).catch(
      () => {},
    );
    if (!bytes) return '';
    if (isBinary(bytes)) binary.push(relative);
    else if (bytes.length > MAX_FILE_BYTES) tooLarge.push(relative);
    else {
      const encoding = encodingOf(bytes);
      if (decodeExactly(bytes, encoding) === undefined) notUtf8.push(relative);
      return new TextDecoder(encoding).decode(bytes);
    }
    return '';
  };

  for (let next = 0; next < files.length && lines.length <= MAX_MATCHES; next += FILES_AT_ONCE) {
    const batch = files.slice(next, next + FILES_AT_ONCE);
    const matches = await search(await Promise.all(batch.map(textOf)), /\r?\n/, MAX_MATCHES + 1 - lines.length);
    lines.push(...matches.map((match) => `${batch[match.source]}:${match.index + 1}:${excerpt(match)}`));
    for (const { source } of matches) matched.add(batch[source]);
  }
  return { lines, matched, tooLarge, binary, notUtf8 };
}

function listSorted(files: string[]): string {
  return shorten(files.toSorted().join(', '), 500);
}

/** Shortens a long line, such as minified code, to the part around the match. */
function excerpt({ text, column }: Match): string {
  const from = text.length > MAX_LINE_LENGTH ? column - MAX_LINE_LENGTH / 3 : 0;
  return shorten(from > 0 ? `…${text.slice(from)}` : text, MAX_LINE_LENGTH);
}
