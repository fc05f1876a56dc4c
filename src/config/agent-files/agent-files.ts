import { readdirSync } from 'node:fs';
import { join, parse } from 'node:path';
import { messageOf } from '../../jobs/text.ts';
import { isFile } from '../agents.ts';
import type { AgentProfile } from '../schema.ts';
import { readTextFile } from '../text-file.ts';
import { parseAgentFile } from './profile.ts';

export interface AgentFiles {
  profiles: Map<string, AgentProfile>;
  /** Each warning names its file. The files were written for Claude Code, so a bad one must not stop Sluice. */
  warnings: string[];
}

/** Loads the profiles in `.claude/agents` under each of `roots`. If two share a name, the later root wins. */
export function loadAgentFiles(roots: string[], models: Set<string>): AgentFiles {
  const folders = [...new Set(roots.map((root) => join(root, '.claude', 'agents')))];
  const loaded = folders.map((folder) => loadFolder(folder, models));
  return {
    profiles: new Map(loaded.flatMap(({ profiles }) => [...profiles])),
    warnings: loaded.flatMap(({ warnings }) => warnings),
  };
}

function loadFolder(folder: string, models: Set<string>): AgentFiles {
  const profiles = new Map<string, AgentProfile>();
  const warnings: string[] = [];
  for (const path of findMarkdownFiles(folder, warnings)) {
    try {
      const text = isFile(path) ? readTextFile(path) : undefined;
      if (text === undefined) throw new Error('This path is not a regular file, or is a broken symlink.');
      const agent = parseAgentFile(text, parse(path).name, models);
      if (profiles.has(agent.name))
        throw new Error(`Another file already defines "${agent.name}". Rename one of them.`);
      profiles.set(agent.name, agent.profile);
      warnings.push(...agent.warnings.map((warning) => `${path}: ${warning}`));
    } catch (error) {
      warnings.push(`${path} was not loaded as an agent. ${messageOf(error)}`);
    }
  }
  return { profiles, warnings };
}

/** Finds Markdown files recursively. Dotfiles are skipped, because they are editor locks or macOS metadata. */
function findMarkdownFiles(folder: string, warnings: string[]): string[] {
  try {
    const entries = readdirSync(folder, { withFileTypes: true }).filter(({ name }) => !name.startsWith('.'));
    const files = entries.filter((entry) => !entry.isDirectory() && /\.md$/i.test(entry.name));
    const subfolders = entries.filter((entry) => entry.isDirectory());
    const pathsOf = (some: typeof entries) => some.map(({ name }) => join(folder, name)).sort();
    return [...pathsOf(files), ...pathsOf(subfolders).flatMap((path) => findMarkdownFiles(path, warnings))];
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code !== 'ENOENT' && code !== 'ENOTDIR')
      warnings.push(`No agents were loaded from ${folder}. ${messageOf(error)}`);
    return [];
  }
}
