import { parseDocument } from 'yaml';

const SECTIONS = /^\s*---+[ \t]*\n(?<head>(?:[^\n]*\n)*?)---+[ \t]*(?:\n|$)(?<body>[^]*)/;
const FIELD = /^(?<key>[A-Za-z][\w-]*)[ \t]*[:：](?<value>.*)/s;

/** Only these keys end a description, because its examples have lines such as `user: …` that look like keys. */
const KNOWN_KEYS =
  /^(name|(allowed|disallowed)?tools|model|effort|maxturns|permissionmode|color|skills|hooks|mcpservers|memory)$/;

export interface Sections {
  /** Keys are in lower case without `-` or `_`, because people write `disallowedTools` in all three styles. */
  fields: Map<string, unknown>;
  body: string;
}

/** Returns undefined if the text does not start with a block between two `---` lines. */
export function splitFrontMatter(text: string): Sections | undefined {
  const { head, body = '' } = SECTIONS.exec(text)?.groups ?? {};
  if (head === undefined) return undefined;
  const entries = parseYamlEntries(head) ?? parseEntriesByLine(head);
  return { fields: new Map(entries.map(([key, value]) => [normalizeKey(key), value])), body: body.trim() };
}

const normalizeKey = (key: string): string => key.toLowerCase().replaceAll(/[-_]/g, '');

function parseYamlEntries(text: string): [string, unknown][] | undefined {
  try {
    const document = parseDocument(text, { schema: 'failsafe' });
    const value: unknown = document.errors.length === 0 && document.toJS({ mapAsMap: true });
    return value instanceof Map ? [...value].map(([key, item]) => [String(key), item]) : undefined;
  } catch {
    // `tools: *all` is an alias with no anchor.
    return undefined;
  }
}

/**
 * Parses one field at a time. Claude Code writes descriptions that are invalid YAML, and the other fields must survive.
 */
function parseEntriesByLine(head: string): [string, unknown][] {
  const fields: { key: string; text: string }[] = [];
  for (const line of head.split('\n')) {
    const { key, value = '' } = FIELD.exec(line)?.groups ?? {};
    const last = fields.at(-1);
    const isInDescription =
      last && normalizeKey(last.key) === 'description' && !KNOWN_KEYS.test(normalizeKey(key ?? ''));
    if (key && !isInDescription) fields.push({ key, text: value });
    else if (last) last.text += `\n${line}`;
  }
  return fields.map(({ key, text }) => {
    const parsed = parseYamlEntries(`${key}: ${text}`);
    return (parsed?.length === 1 && parsed[0]) || [key, text.trim()];
  });
}
