import { CONTROLS } from '../../../src/client/format.ts';

export interface PatchLine {
  kind: 'file' | 'note' | 'added' | 'removed' | 'same';
  text: string;
  /** In the file after the change, or before it for a line that was removed. */
  number?: number;
}

export const MAX_LINE_LENGTH = 2000;
/** Headers that only repeat the file's name or name git's objects. */
const NOISE = /^(index |--- |\+\+\+ )/;

/** Whoever reviews a change must see a character that would reorder or hide code, so none is dropped. */
function revealed(text: string): string {
  const shown = text
    .slice(0, MAX_LINE_LENGTH)
    .replace(CONTROLS, (char) =>
      char === '\r' ? '␍' : `⟨U+${char.charCodeAt(0).toString(16).toUpperCase().padStart(4, '0')}⟩`,
    );
  return text.length > MAX_LINE_LENGTH ? `${shown} … and ${text.length - MAX_LINE_LENGTH} more characters` : shown;
}

/** The lines of a patch from git. It may have been cut off anywhere. */
export function parsePatch(patch: string): PatchLine[] {
  const lines: PatchLine[] = [];
  const add = (kind: PatchLine['kind'], text: string, number?: number) =>
    lines.push({ kind, text: revealed(text), number });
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
      if (within === 'header' && !NOISE.test(line)) add('note', line);
    } else if (line.startsWith('+')) add('added', line, after++);
    else if (line.startsWith('-')) add('removed', line, before++);
    else if (line.startsWith(' ')) {
      before++;
      add('same', line, after++);
    } else add('note', line);
  }
  return lines;
}
