import { extname } from 'node:path';
import { findHeader } from './header.ts';
import { readJson, readJsonLines } from './json.ts';
import { readTable } from './table.ts';
import { Misread, type Tree, textAt, type Warn } from './tree.ts';
import { readYaml } from './yaml.ts';

export const READERS = {
  yaml: (text, warn) => readYaml(text, warn),
  json: (text) => readJson(text),
  jsonl: readJsonLines,
  csv: readTable,
  text: readPrompts,
} satisfies Record<string, (text: string, warn: Warn) => Tree[]>;
export type Format = keyof typeof READERS;

const EXTENSIONS: Record<string, Format> = {
  '.yaml': 'yaml',
  '.yml': 'yaml',
  '.json': 'json',
  '.jsonc': 'json',
  '.jsonl': 'jsonl',
  '.ndjson': 'jsonl',
  '.csv': 'csv',
  '.tsv': 'csv',
};

/** By its name, or else by its look: a batch saved as `.txt` must not be run as one paid prompt for each line. */
export function formatOf(name: string, text: string): Format {
  const extension = extname(name).toLowerCase();
  const named = EXTENSIONS[extension];
  if (named) return named;
  if (['.toml', '.xml', '.html', '.rtf'].includes(extension) || text.startsWith('{\\rtf')) {
    throw new Misread(
      undefined,
      'Sluice does not read this format. Save the batch as YAML, JSON, JSONL, CSV or plain text',
    );
  }
  if (/^\s*(\[\s*[{"]|\{\s*")/.test(text)) return 'json';
  if (/^((jobs|for_each):\s*([[{#].*)?$|[ \t]*- +(prompt|key): )/im.test(text)) return 'yaml';
  const header = findHeader(text);
  return header?.fields.includes('prompt') && (header.line === 1 || header.fields.length > 1) ? 'csv' : 'text';
}

function readPrompts(text: string, warn: Warn): Tree[] {
  const items = text
    .split('\n')
    .map((line, index) => textAt(index + 1, line.trim()))
    .filter((item) => /[^\s\p{Cf}]/u.test(item.text));
  const remark = items.find((item) => item.text.startsWith('# '));
  if (remark) warn(remark.line, 'Plain text has no comments, so this line is a prompt too');
  return [{ kind: 'list', line: 1, items }];
}
