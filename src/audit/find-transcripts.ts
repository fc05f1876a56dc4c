import { existsSync, readdirSync } from 'node:fs';
import { basename, dirname, join, relative, resolve, sep } from 'node:path';
import { SetupError } from '../config/setup-error.ts';

export interface TranscriptFile {
  path: string;
  /** The name of its project's folder. */
  project: string;
  /** The session that its path names. */
  session: string;
  /** Set for a subagent's file. */
  agentId: string | undefined;
}

const PROJECTS = 'projects';

/** Claude Code's configuration folders: the one given, or else those that Claude Code itself would use. */
export function configFolders(given: string | undefined, env: NodeJS.ProcessEnv, home: string): string[] {
  const named = given ? [given] : (env.CLAUDE_CONFIG_DIR?.split(',') ?? []).map((path) => path.trim()).filter(Boolean);
  const folders = named.length > 0 ? named : [join(home, '.claude'), join(home, '.config', 'claude')];
  return [...new Set(folders.map((folder) => resolve(folder)))];
}

/** Lists the transcripts in configuration folders. A `projects` folder, or one project's folder, works too. */
export function findTranscripts(folders: string[], onUnreadable: () => void): TranscriptFile[] {
  const searches = folders.map((folder) => {
    const inside = join(folder, PROJECTS);
    // A configuration folder may itself be kept in a folder of that name.
    const root = existsSync(inside) ? undefined : [folder, dirname(folder)].find((it) => basename(it) === PROJECTS);
    return root ? { root, start: folder } : { root: inside, start: inside };
  });
  const files = searches.flatMap(({ root, start }) =>
    [...walk(start, onUnreadable)].flatMap((path) => transcriptAt(root, path) ?? []),
  );
  if (files.length > 0) return files;
  throw new SetupError(
    `Found no Claude Code transcripts (*.jsonl) in ${searches.map(({ start }) => start).join(' or ')}. ` +
      'Give Claude Code’s configuration folder, such as ~/.claude. Claude Code deletes transcripts after 30 days.',
  );
}

/** Symbolic links are not followed, so the walk cannot loop. */
function* walk(folder: string, onUnreadable: () => void): Generator<string> {
  try {
    for (const entry of readdirSync(folder, { withFileTypes: true })) {
      const path = join(folder, entry.name);
      if (entry.isDirectory() && entry.name !== 'tool-results') yield* walk(path, onUnreadable);
      else if (entry.isFile() && entry.name.endsWith('.jsonl')) yield path;
    }
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ENOENT') onUnreadable();
  }
}

function transcriptAt(root: string, path: string): TranscriptFile | undefined {
  const [project = '', session = '', ...below] = relative(root, path).split(sep);
  const agentId = /^agent-(.+)\.jsonl$/.exec(basename(path))?.[1];
  // Any other file under a session's folder is a workflow's journal or a tool's output.
  if (below.length > 0 && !agentId) return undefined;
  return { path, project, session: basename(session || project, '.jsonl'), agentId };
}
