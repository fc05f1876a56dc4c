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

/** A name, and maybe a rule in brackets that has commas and spaces of its own: `Bash(git add:*)`. */
const ENTRY = /(?<name>[^\s,;，、()[\]"'`]+)(?:\s*\((?<rule>[^)]*)\)?)?/g;

interface Entry {
  text: string;
  tools: readonly ToolName[];
  /** Whether it covers only some uses of the tool. Sluice's tools are offered whole or not at all. */
  isPartial: boolean;
}

export interface Mapped {
  tools: ToolName[];
  /** The entries that could not be followed to the letter. */
  inexact: string[];
}

/** Leaves out what has no exact equivalent, so that the agent can never do more than its file allows. */
export function allowedTools(list: unknown): Mapped {
  const entries = entriesOf(list);
  const exact = entries.filter(({ tools, isPartial }) => tools.length > 0 && !isPartial);
  return { tools: toolsIn(exact), inexact: entries.filter((it) => !exact.includes(it)).map(({ text }) => text) };
}

/** For the same reason, a rule against some uses of a tool takes all of it away. */
export function deniedTools(list: unknown): Mapped {
  const entries = entriesOf(list).filter(({ tools }) => tools.length > 0);
  return { tools: toolsIn(entries), inexact: entries.filter(({ isPartial }) => isPartial).map(({ text }) => text) };
}

const toolsIn = (entries: Entry[]): ToolName[] => [...new Set(entries.flatMap(({ tools }) => tools))];

function entriesOf(list: unknown): Entry[] {
  const items = [list ?? []].flat();
  if (!items.every((item) => typeof item === 'string')) throw new Error('Give tools as a list, such as "Read, Grep".');
  return [...items.join(',').matchAll(ENTRY)]
    .filter(([text]) => text !== '-')
    .map(({ 0: text, groups: { name = '', rule = '*' } = {} }) => {
      const tool = EQUIVALENTS.get(name.toLowerCase());
      return { text, tools: name === '*' ? TOOL_NAMES : tool ? [tool] : [], isPartial: rule.trim() !== '*' };
    });
}
