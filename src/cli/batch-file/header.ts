import { parse } from 'csv-parse/sync';
import { batchInputSchema } from '../../jobs/submission.ts';
import { validate } from '../../jobs/validation.ts';
import { fieldNamed, formOf, JOB } from './shape.ts';
import { Misread } from './tree.ts';

const DELIMITERS = [',', ';', '\t', '|'];
/** A table of one column has no delimiter, so its commas are text. No file that gets this far holds a NUL. */
const NO_DELIMITER = '\0';
const MAX_TITLE_LINES = 50;

export interface Header {
  line: number;
  delimiter: string;
  names: string[];
  /** The job fields among the names. */
  fields: string[];
}

/** A job field, or one part of it, as in `env.CI`. */
export interface Column {
  field: string;
  part?: string;
}

/** The line near the top that names the most job fields. What is above it is a title. */
export function findHeader(text: string): Header | undefined {
  const lines = text.split('\n', MAX_TITLE_LINES);
  const declared = /^"?sep=(.)/i.exec(text.trimStart())?.[1];
  const candidates = lines.flatMap((content, index) =>
    (declared ? [declared] : DELIMITERS).map((delimiter): Header => {
      const names = cellsOf(content, delimiter);
      const fields = names.flatMap((name) => columnNamed(name)?.field ?? []);
      return { line: index + 1, delimiter: names.length > 1 ? delimiter : NO_DELIMITER, names, fields };
    }),
  );
  const rank = ({ fields }: Header): number => fields.length + (fields.includes('prompt') ? 0.5 : 0);
  return candidates.filter((header) => rank(header) > 0).sort((a, b) => rank(b) - rank(a))[0];
}

function cellsOf(line: string, delimiter: string): string[] {
  try {
    // Some tools write the header as a comment.
    const [cells = []] = parse(line.replace(/^#\s*/, ''), { delimiter, trim: true, relax_quotes: true });
    return cells.map((cell) => cell.trim());
  } catch {
    return [];
  }
}

function columnNamed(name: string): Column | undefined {
  const whole = fieldNamed(JOB, name);
  if (whole) return { field: whole };
  const [, first = '', part] = /^([^.\s]+)[.\s]+(.+)$/.exec(name) ?? [];
  const field = fieldNamed(JOB, first);
  const shape = field && formOf(JOB.properties?.[field] ?? {}, 'object');
  return field && shape && part ? { field, part: fieldNamed(shape, part) ?? part } : undefined;
}

/** One entry for each name, which is undefined where the name is blank. */
export function columnsOf({ line, names }: Header): (Column | undefined)[] {
  const columns = names.map((name) => (name === '' ? undefined : (columnNamed(name) ?? unknown(line, name))));
  for (const [position, column] of columns.entries()) {
    const twin = columns.findIndex((other) => other && column && overlap(other, column));
    if (twin >= 0 && twin < position) {
      throw new Misread(
        line,
        `Columns ${twin + 1} and ${position + 1} both give "${column?.field}". Keep one of the two`,
      );
    }
  }
  return columns;
}

const overlap = (a: Column, b: Column): boolean => a.field === b.field && (!a.part || !b.part || a.part === b.part);

function unknown(line: number, name: string): never {
  const detail =
    validate(batchInputSchema, { jobs: [{ [name]: '' }] }).issues?.[0]?.detail ?? `Unknown field "${name}"`;
  throw new Misread(line, `${detail.replace(/[^?]$/, '$&.')} To keep a column of your own, name it "metadata.${name}"`);
}
