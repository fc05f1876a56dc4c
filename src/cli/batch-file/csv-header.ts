import { parse } from 'csv-parse/sync';
import { batchInputSchema } from '../../jobs/submission.ts';
import { validate } from '../../jobs/validation.ts';
import { cellsOf, isTableRule } from './drawn-table.ts';
import { ParseError } from './parse-error.ts';
import { withoutQuotes } from './quotes.ts';
import { ANY_SCHEMA, findField, JOB_SCHEMA, variantOfType } from './schema.ts';

const DELIMITERS = [',', ';', '\t', '|'];
/** A one-column file has no delimiter, so its commas are text. NUL never matches, because `decode` rejects it. */
const NO_DELIMITER = '\0';
export const MAX_TITLE_LINES = 50;
/** A longer line is not a header, and splitting it would be slow. */
const MAX_HEADER_LENGTH = 20_000;

export interface Header {
  line: number;
  delimiter: string;
  /** Whether a rule follows, as in a Markdown table. */
  isDrawn: boolean;
  names: string[];
  /** The job fields among the names. */
  fields: string[];
}

/** A job field, or one part of it, as in `env.CI`. */
export interface Column {
  field: string;
  part?: string;
}

/** Finds the line near the top that names the most job fields. Any lines above it are treated as a title. */
export function findHeader(text: string): Header | undefined {
  const lines = text.split('\n', MAX_TITLE_LINES);
  const declared = /^"?sep=(.)/i.exec(text.trimStart())?.[1];
  const candidates = lines.flatMap((content, index) =>
    (declared ? [declared] : DELIMITERS).map((delimiter): Header => {
      const isDrawn = delimiter === '|' && isTableRule(lines[index + 1]);
      const cells =
        content.length > MAX_HEADER_LENGTH ? [] : isDrawn ? cellsOf(content) : splitCells(content, delimiter);
      const names = cells.map((cell) => (isDrawn && cell === '#' ? '' : withoutQuotes(cell)));
      const fields = names.flatMap((name) => findColumn(name)?.field ?? []);
      return { line: index + 1, delimiter: names.length > 1 ? delimiter : NO_DELIMITER, isDrawn, names, fields };
    }),
  );
  const rank = ({ fields }: Header): number => fields.length + (fields.includes('prompt') ? 0.5 : 0);
  return candidates.filter((header) => rank(header) > 0).sort((a, b) => rank(b) - rank(a))[0];
}

function splitCells(line: string, delimiter: string): string[] {
  try {
    // Some tools write the header as a comment.
    const [cells = []] = parse(line.replace(/^#\s*/, ''), { delimiter, trim: true, relax_quotes: true });
    return cells.map((cell) => cell.trim());
  } catch {
    return [];
  }
}

function findColumn(name: string): Column | undefined {
  const whole = findField(JOB_SCHEMA, name);
  if (whole) return { field: whole };
  const [, first = '', part] = /^([^.\s]+)[.\s]+(.+)$/.exec(name) ?? [];
  const field = findField(JOB_SCHEMA, first);
  const fieldSchema = JOB_SCHEMA.properties?.[field ?? ''] ?? ANY_SCHEMA;
  // A part of a list of mappings, as in `escalate.model`, belongs to its only item.
  const schema = variantOfType(fieldSchema.items ?? fieldSchema, 'object');
  return field && schema && part ? { field, part: findField(schema, part) ?? part } : undefined;
}

/** Maps each header name to a job field, or to undefined if the name is blank. */
export function columnsOf({ line, names }: Header): (Column | undefined)[] {
  const columns = names.map((name) =>
    name === '' ? undefined : (findColumn(name) ?? rejectUnknownColumn(line, name)),
  );
  for (const [position, column] of columns.entries()) {
    const duplicate = columns.findIndex((other) => other && column && overlap(other, column));
    if (duplicate >= 0 && duplicate < position) {
      throw new ParseError(
        line,
        `Columns ${duplicate + 1} and ${position + 1} both give "${column?.field}". Keep one of the two`,
      );
    }
  }
  return columns;
}

const overlap = (a: Column, b: Column): boolean => a.field === b.field && (!a.part || !b.part || a.part === b.part);

function rejectUnknownColumn(line: number, name: string): never {
  const detail =
    validate(batchInputSchema, { jobs: [{ [name]: '' }] }).issues?.[0]?.detail ?? `Unknown field "${name}"`;
  throw new ParseError(
    line,
    `${detail.replace(/[^?]$/, '$&.')} To keep a column of your own, name it "metadata.${name}"`,
  );
}
