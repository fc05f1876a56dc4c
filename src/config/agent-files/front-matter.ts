import { parseDocument } from 'yaml';

const SECTIONS = /^\s*---+[ \t]*\n(?<head>(?:[^\n]*\n)*?)---+[ \t]*(?:\n|$)(?<body>[^]*)/;
const FIELD = /^(?<key>[A-Za-z][\w-]*)[ \t]*[:：](?<value>.*)/s;

/** The keys that end a description. Its examples have lines such as `user: …`, which only look like keys. */
const KNOWN =
  /^(name|(allowed|disallowed)?tools|model|effort|maxturns|permissionmode|color|skills|hooks|mcpservers|memory)$/;

export interface Sections {
  /** By key in lower case with no `-` or `_`, since people write `disallowedTools` in all three ways. */
  fields: Map<string, unknown>;
  body: string;
}

/** Undefined if the text does not start with a block between two `---` lines. */
export function splitFrontMatter(text: string): Sections | undefined {
  const { head, body = '' } = SECTIONS.exec(text)?.groups ?? {};
  if (head === undefined) return undefined;
  const entries = entriesOfYaml(head) ?? entriesByLine(head);
  return { fields: new Map(entries.map(([key, value]) => [plain(key), value])), body: body.trim() };
}

const plain = (key: string): string => key.toLowerCase().replaceAll(/[-_]/g, '');

function entriesOfYaml(text: string): [string, unknown][] | undefined {
  try {
    const document = parseDocument(text, { schema: 'failsafe' });
    const value: unknown = document.errors.length === 0 && document.toJS({ mapAsMap: true });
    return value instanceof Map ? [...value].map(([key, item]) => [String(key), item]) : undefined;
  } catch {
    // `tools: *all` is an alias with no anchor.
    return undefined;
  }
}

/** Claude Code itself writes descriptions that are not YAML, so one bad value must not lose the others. */
function entriesByLine(head: string): [string, unknown][] {
  const fields: { key: string; text: string }[] = [];
  for (const line of head.split('\n')) {
    const { key, value = '' } = FIELD.exec(line)?.groups ?? {};
    const last = fields.at(-1);
    const isInDescription = last && plain(last.key) === 'description' && !KNOWN.test(plain(key ?? ''));
    if (key && !isInDescription) fields.push({ key, text: value });
    else if (last) last.text += `\n${line}`;
  }
  return fields.map(({ key, text }) => {
    const parsed = entriesOfYaml(`${key}: ${text}`);
    return (parsed?.length === 1 && parsed[0]) || [key, text.trim()];
  });
}
