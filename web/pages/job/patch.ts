import { CONTROLS } from '../../../src/client/format.ts';
import type { Diffstat, Flag } from '../../api/types.ts';

export interface PatchLine {
  kind: 'file' | 'flag' | 'note' | 'added' | 'removed' | 'same';
  text: string;
  /** The line number in the new file, or in the old file for a removed line. */
  number?: number;
}

export const MAX_LINE_LENGTH = 2000;
/** Headers that only repeat the file's name or name git's objects. */
const HIDDEN_HEADERS = /^(index |--- |\+\+\+ )/;

/** Makes control characters visible, because a reviewer must see any character that could reorder or hide code. */
function escapeControls(text: string): string {
  const shown = text
    .slice(0, MAX_LINE_LENGTH)
    .replace(CONTROLS, (char) =>
      char === '\r' ? '␍' : `⟨U+${char.charCodeAt(0).toString(16).toUpperCase().padStart(4, '0')}⟩`,
    );
  return text.length > MAX_LINE_LENGTH ? `${shown} … and ${text.length - MAX_LINE_LENGTH} more characters` : shown;
}

/** Parses a git patch into lines. The patch may be truncated at any point. */
export function parsePatch(patch: string): PatchLine[] {
  const lines: PatchLine[] = [];
  const add = (kind: PatchLine['kind'], text: string, number?: number) =>
    lines.push({ kind, text: escapeControls(text), number });
  let within: 'header' | 'hunk' | 'binary' = 'header';
  let [before, after] = [0, 0];

  for (const line of patch.split('\n').filter(Boolean)) {
    const hunk = /^@@ -(\d+)\S* \+(\d+)/.exec(line);
    if (line.startsWith('diff --git ')) {
      within = 'header';
      add('file', /^diff --git a\/(.*) b\/\1$/.exec(line)?.[1] ?? line.slice('diff --git '.length));
    } else if (hunk) {
      [within, before, after] = ['hunk', Number(hunk[1]), Number(hunk[2])];
      add('note', line);
    } else if (line === 'GIT binary patch') {
      within = 'binary';
      add('note', 'A binary file');
    } else if (within !== 'hunk') {
      if (within === 'header' && !HIDDEN_HEADERS.test(line)) add('note', line);
    } else if (line.startsWith('+')) add('added', line, after++);
    else if (line.startsWith('-')) add('removed', line, before++);
    else if (line.startsWith(' ')) {
      before++;
      add('same', line, after++);
    } else add('note', line);
  }
  return lines;
}

/** Whether a line is the heading of a file. A renamed file's heading has both paths, as in `a/old b/new`. */
export function isHeadingOf(path: string, { kind, text }: PatchLine): boolean {
  if (kind !== 'file') return false;
  const name = escapeControls(path);
  return text === name || text.startsWith(`a/${name} b/`) || text.endsWith(` b/${name}`);
}

/** Moves the files that have flags to the top, and puts each flag under its file's heading. */
export function withFlags(lines: PatchLine[], flags: Flag[]): PatchLine[] {
  const flagged: PatchLine[] = [];
  const others: PatchLine[] = [];
  let part = others;
  for (const line of lines) {
    const own = line.kind === 'file' ? flags.filter(({ path }) => path !== null && isHeadingOf(path, line)) : [];
    if (line.kind === 'file') part = own.length > 0 ? flagged : others;
    part.push(line, ...own.map(({ detail }): PatchLine => ({ kind: 'flag', text: escapeControls(detail) })));
  }
  return flagged.concat(others);
}

/** A file counts once, however many of the job's commits change it. */
export function diffstatOf(lines: PatchLine[]): Diffstat {
  const ofKind = (wanted: PatchLine['kind']) => lines.filter(({ kind }) => kind === wanted);
  return {
    files: new Set(ofKind('file').map(({ text }) => text)).size,
    insertions: ofKind('added').length,
    deletions: ofKind('removed').length,
  };
}
