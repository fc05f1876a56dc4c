import { CsvError, parse } from 'csv-parse/sync';
import { type Column, columnsOf, findHeader, type Header } from './header.ts';
import { type Entry, excerpt, type Fields, Misread, type Tree } from './tree.ts';

interface Row {
  line: number;
  cells: string[];
}

/** A job for each row of a CSV or TSV file. */
export function readTable(text: string): Tree[] {
  const header = findHeader(text);
  if (!header) {
    const line = text.split('\n').findIndex((content) => content.trim()) + 1;
    throw new Misread(
      line,
      'There is no "prompt" column. Add a header of job fields, such as key,prompt, or pass --format text',
    );
  }
  const columns = columnsOf(header);
  const isHeader = ({ cells }: Row): boolean => header.names.every((name, at) => name === (cells[at] ?? ''));
  // Files that were joined together repeat their header.
  const rows = rowsUnder(header, text).filter((row) => row.cells.some(Boolean) && !isHeader(row));
  const hasRowNumbers = !columns[0] && rows.every(({ cells }) => /^\d*$/.test(cells[0] ?? ''));

  const last = rows.at(-1);
  if (last && isTotal(last)) throw new Misread(last.line, 'This looks like a row of totals, and not a job. Remove it');

  const items = rows.map(({ line, cells }) => {
    const stray = cells.findIndex((cell, at) => cell && !columns[at] && !(at === 0 && hasRowNumbers));
    if (stray >= 0) {
      const mend = `If the text before it holds ${JSON.stringify(header.delimiter)}, put that text in double quotes`;
      throw new Misread(
        line,
        `${excerpt(cells[stray] ?? '')} is in column ${stray + 1}, which has no name in the header. ${mend}`,
      );
    }
    if (cells.length === 1 && header.fields.length > 1) {
      const mend = `Remove it if it is a note, or end it with ${JSON.stringify(header.delimiter)} if it is a job`;
      throw new Misread(line, `This row has one cell, and the header has ${columns.length}. ${mend}`);
    }
    return jobOf({ line, cells }, columns, header.delimiter);
  });
  return [{ kind: 'list', line: header.line, items }];
}

function isTotal({ cells }: Row): boolean {
  const [label = '', ...sums] = cells.filter(Boolean);
  return /^((grand |sub)?totals?|sum|合计|总计):?$/i.test(label) && sums.every((sum) => !/\p{L}/u.test(sum));
}

function rowsUnder({ line: headerLine, delimiter }: Header, text: string): Row[] {
  const lines = text.split('\n');
  const options = { delimiter, record_delimiter: '\n', trim: true, relax_column_count: true };
  const rows: Row[] = [];
  let line = headerLine + 1;
  try {
    parse(lines.slice(headerLine).join('\n'), {
      ...options,
      relax_quotes: true,
      on_record(cells) {
        const height = cells.join('').split('\n').length;
        // A quote in the middle of a cell is only text. But one that was left open would swallow the rows below.
        if (height > 1) parse(lines.slice(line - 1, line - 1 + height).join('\n'), options);
        rows.push({ line, cells: cells.map((cell) => cell.trim()) });
        line += height;
        return null;
      },
    });
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    throw new Misread(
      line,
      'The quotes in this row do not pair up. Quote the whole cell, and write each quote in it as ""',
    );
  }
  return rows;
}

function jobOf({ line, cells }: Row, columns: (Column | undefined)[], delimiter: string): Fields {
  const job: Fields = { kind: 'fields', line, entries: [] };
  const entriesOf = (field: string): Entry[] => {
    const found = job.entries.find(({ name }) => name === field)?.value;
    if (found?.kind === 'fields') return found.entries;
    const entries: Entry[] = [];
    job.entries.push({ name: field, line, value: { kind: 'fields', line, entries } });
    return entries;
  };
  for (const [at, column] of columns.entries()) {
    const text = cells[at];
    if (!column || !text) continue;
    const value: Tree = { kind: 'scalar', line, text, value: text, delimiter };
    (column.part ? entriesOf(column.field) : job.entries).push({ name: column.part ?? column.field, line, value });
  }
  return job;
}
