import { readdirSync } from 'node:fs';
import { join, parse } from 'node:path';
import { messageOf } from '../../jobs/text.ts';
import { isFile } from '../agents.ts';
import type { AgentProfile } from '../schema.ts';
import { readTextFile } from '../text-file.ts';
import { parseAgentFile } from './profile.ts';

export interface AgentFiles {
  profiles: Map<string, AgentProfile>;
  /** Each names its file. These files were written for another program, so none of them may stop Sluice. */
  warnings: string[];
}

/** The profiles in `.claude/agents` under each of `roots`. Of two with one name, that of the later root is kept. */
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
  for (const path of markdownIn(folder, warnings)) {
    try {
      const text = isFile(path) ? readTextFile(path) : undefined;
      if (text === undefined) throw new Error('It is not a file, or is a link to none.');
      const agent = parseAgentFile(text, parse(path).name, models);
      if (profiles.has(agent.name)) throw new Error(`Another file there has the name "${agent.name}". Rename one.`);
      profiles.set(agent.name, agent.profile);
      warnings.push(...agent.warnings.map((warning) => `${path}: ${warning}`));
    } catch (error) {
      warnings.push(`${path} was not loaded as an agent. ${messageOf(error)}`);
    }
  }
  return { profiles, warnings };
}

/** Names that start with a dot are editors' locks, or what macOS leaves on other file systems. */
function markdownIn(folder: string, warnings: string[]): string[] {
  try {
    const entries = readdirSync(folder, { withFileTypes: true }).filter(({ name }) => !name.startsWith('.'));
    const files = entries.filter((entry) => !entry.isDirectory() && /\.md$/i.test(entry.name));
    const below = entries.filter((entry) => entry.isDirectory());
    const pathsOf = (some: typeof entries) => some.map(({ name }) => join(folder, name)).sort();
    return [...pathsOf(files), ...pathsOf(below).flatMap((path) => markdownIn(path, warnings))];
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code !== 'ENOENT' && code !== 'ENOTDIR')
      warnings.push(`No agents were loaded from ${folder}. ${messageOf(error)}`);
    return [];
  }
}
