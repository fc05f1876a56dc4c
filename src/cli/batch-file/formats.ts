import { extname } from 'node:path';
import { readCsv } from './csv.ts';
import { findHeader, MAX_TITLE_LINES } from './csv-header.ts';
import { isTableRule } from './drawn-table.ts';
import { readJson, readJsonLines } from './json.ts';
import { ParseError, type Warn } from './parse-error.ts';
import type { SourceNode } from './source-node.ts';
import { readPrompts } from './text.ts';
import { readYaml } from './yaml.ts';

export const READERS = {
  yaml: (text, warn) => readYaml(text, warn),
  json: (text) => readJson(text),
  jsonl: readJsonLines,
  csv: readCsv,
  text: readPrompts,
} satisfies Record<string, (text: string, warn: Warn) => SourceNode[]>;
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

/** Detects the format by extension, or else by content, so that a batch saved as `.txt` is not run as one prompt per line. */
export function detectFormat(name: string, text: string): Format {
  const extension = extname(name).toLowerCase();
  const named = EXTENSIONS[extension];
  if (named) return named;
  if (['.toml', '.xml', '.html', '.rtf'].includes(extension) || text.startsWith('{\\rtf')) {
    throw new ParseError(
      undefined,
      'Sluice does not read this format. Save the batch as YAML, JSON, JSONL, CSV or plain text',
    );
  }
  if (/^\s*(\[\s*[{"]|\{\s*")/.test(text)) return 'json';
  if (/^((jobs|for_each):\s*([[{#].*)?$|[ \t]*- +(prompt|key): )/im.test(text)) return 'yaml';
  if (text.split('\n', MAX_TITLE_LINES).some((line, i, lines) => line.includes('|') && isTableRule(lines[i + 1])))
    return 'csv';
  const header = findHeader(text);
  return header?.fields.includes('prompt') && (header.line === 1 || header.fields.length > 1) ? 'csv' : 'text';
}
