import { TOOL_NAMES } from '../schema.ts';

type ToolName = (typeof TOOL_NAMES)[number];

const EQUIVALENTS = new Map<string, ToolName>([
  ...TOOL_NAMES.map((name) => [name, name] as const),
  ['read', 'read_file'],
  ['write', 'write_file'],
  ['edit', 'edit_file'],
  ['multiedit', 'edit_file'],
  ['ls', 'glob'],
  ['todowrite', 'report_progress'],
  ['agent', 'task'],
]);

/** A tool name and an optional rule in parentheses, which may contain commas and spaces: `Bash(git add:*)`. */
const ENTRY = /(?<name>[^\s,;，、()[\]"'`]+)(?:\s*\((?<rule>[^)]*)\)?)?/g;

interface Entry {
  text: string;
  tools: readonly ToolName[];
  /** Whether the entry covers only some uses of the tool. Sluice can only allow or deny a whole tool. */
  isPartial: boolean;
}

export interface MappedTools {
  tools: ToolName[];
  /** The entries that have no exact equivalent in Sluice. */
  inexact: string[];
}

/** Omits entries with no exact equivalent, so that the agent can never do more than its file allows. */
export function allowedTools(list: unknown): MappedTools {
  const entries = parseEntries(list);
  const exact = entries.filter(({ tools, isPartial }) => tools.length > 0 && !isPartial);
  return { tools: toolsIn(exact), inexact: entries.filter((it) => !exact.includes(it)).map(({ text }) => text) };
}

/** A rule that denies some uses of a tool denies the whole tool, so that the agent never exceeds its file. */
export function deniedTools(list: unknown): MappedTools {
  const entries = parseEntries(list).filter(({ tools }) => tools.length > 0);
  return { tools: toolsIn(entries), inexact: entries.filter(({ isPartial }) => isPartial).map(({ text }) => text) };
}

const toolsIn = (entries: Entry[]): ToolName[] => [...new Set(entries.flatMap(({ tools }) => tools))];

function parseEntries(list: unknown): Entry[] {
  const items = [list ?? []].flat();
  if (!items.every((item) => typeof item === 'string')) throw new Error('Give tools as a list, such as "Read, Grep".');
  return [...items.join(',').matchAll(ENTRY)]
    .filter(([text]) => text !== '-')
    .map(({ 0: text, groups: { name = '', rule = '*' } = {} }) => {
      const tool = EQUIVALENTS.get(name.toLowerCase());
      return { text, tools: name === '*' ? TOOL_NAMES : tool ? [tool] : [], isPartial: rule.trim() !== '*' };
    });
}
