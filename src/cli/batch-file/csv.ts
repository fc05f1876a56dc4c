import { CsvError, parse } from 'csv-parse/sync';
import { type Column, columnsOf, findHeader, type Header } from './csv-header.ts';
import { excerpt, ParseError } from './parse-error.ts';
import type { Entry, Mapping, SourceNode } from './source-node.ts';

interface Row {
  line: number;
  cells: string[];
}

/** Reads a CSV or TSV file, with one job per row. */
export function readCsv(text: string): SourceNode[] {
  const header = findHeader(text);
  if (!header) {
    const line = text.split('\n').findIndex((content) => content.trim()) + 1;
    throw new ParseError(
      line,
      'There is no "prompt" column. Add a header of job fields, such as key,prompt, or pass --format text',
    );
  }
  const columns = columnsOf(header);
  const isHeader = ({ cells }: Row): boolean => header.names.every((name, index) => name === (cells[index] ?? ''));
  // Concatenated files repeat their header.
  const rows = parseRows(header, text).filter((row) => row.cells.some(Boolean) && !isHeader(row));
  const hasRowNumbers = !columns[0] && rows.every(({ cells }) => /^\d*$/.test(cells[0] ?? ''));

  const last = rows.at(-1);
  if (last && isTotal(last))
    throw new ParseError(last.line, 'This looks like a row of totals, and not a job. Remove it');

  const items = rows.map(({ line, cells }) => {
    const unnamed = cells.findIndex((cell, index) => cell && !columns[index] && !(index === 0 && hasRowNumbers));
    if (unnamed >= 0) {
      const hint = `If the text before it holds ${JSON.stringify(header.delimiter)}, put that text in double quotes`;
      throw new ParseError(
        line,
        `${excerpt(cells[unnamed] ?? '')} is in column ${unnamed + 1}, which has no name in the header. ${hint}`,
      );
    }
    if (cells.length === 1 && header.fields.length > 1) {
      const hint = `Remove it if it is a note, or end it with ${JSON.stringify(header.delimiter)} if it is a job`;
      throw new ParseError(line, `This row has one cell, and the header has ${columns.length}. ${hint}`);
    }
    return toJobNode({ line, cells }, columns, header.delimiter);
  });
  return [{ kind: 'list', line: header.line, items }];
}

function isTotal({ cells }: Row): boolean {
  const [label = '', ...sums] = cells.filter(Boolean);
  return /^((grand |sub)?totals?|sum|合计|总计):?$/i.test(label) && sums.every((sum) => !/\p{L}/u.test(sum));
}

function parseRows({ line: headerLine, delimiter }: Header, text: string): Row[] {
  const lines = text.split('\n');
  const options = { delimiter, record_delimiter: '\n', trim: true, relax_column_count: true };
  const rows: Row[] = [];
  let line = headerLine + 1;
  try {
    parse(lines.slice(headerLine).join('\n'), {
      ...options,
      relax_quotes: true,
      on_record(cells) {
        const lineCount = cells.join('').split('\n').length;
        // A quote inside a cell is accepted as text, but an unclosed one would swallow the rows below it.
        // So a row that spans lines is parsed again in strict mode.
        if (lineCount > 1) parse(lines.slice(line - 1, line - 1 + lineCount).join('\n'), options);
        rows.push({ line, cells: cells.map((cell) => cell.trim()) });
        line += lineCount;
        return null;
      },
    });
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    throw new ParseError(
      line,
      'The quotes in this row do not pair up. Quote the whole cell, and write each quote in it as ""',
    );
  }
  return rows;
}

function toJobNode({ line, cells }: Row, columns: (Column | undefined)[], delimiter: string): Mapping {
  const job: Mapping = { kind: 'mapping', line, entries: [] };
  const entriesOf = (field: string): Entry[] => {
    const found = job.entries.find(({ name }) => name === field)?.value;
    if (found?.kind === 'mapping') return found.entries;
    const entries: Entry[] = [];
    job.entries.push({ name: field, line, value: { kind: 'mapping', line, entries } });
    return entries;
  };
  for (const [index, column] of columns.entries()) {
    const text = cells[index];
    if (!column || !text) continue;
    const value: SourceNode = { kind: 'scalar', line, text, value: text, delimiter };
    (column.part ? entriesOf(column.field) : job.entries).push({ name: column.part ?? column.field, line, value });
  }
  return job;
}
