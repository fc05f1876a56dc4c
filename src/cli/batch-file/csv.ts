import { CsvError, parse } from 'csv-parse/sync';
import { type Column, columnsOf, findHeader, type Header } from './csv-header.ts';
import { drawnRows, isRule, type Row } from './drawn-table.ts';
import { checkJobCount, checkValueCount, MAX_LINE_LENGTH, tooLargeError } from './limits.ts';
import { excerpt, ParseError, type Warn } from './parse-error.ts';
import { rejectSplitQuotation, withoutCurlyQuotes } from './quotes.ts';
import type { Entry, Mapping, SourceNode } from './source-node.ts';

/** Reads a CSV or TSV file, or a Markdown table, with one job per row. */
export function readCsv(text: string, warn: Warn): SourceNode[] {
  const lines = text.split('\n');
  if (lines.some((content) => content.length > MAX_LINE_LENGTH))
    throw tooLargeError(MAX_LINE_LENGTH, 'characters in a line of a table', 'Put each job on a line of its own');
  const header = findHeader(text);
  if (!header) {
    const line = lines.findIndex((content) => content.trim()) + 1;
    throw new ParseError(
      line,
      'There is no "prompt" column. Add a header of job fields, such as key,prompt, or pass --format text',
    );
  }
  const columns = columnsOf(header);
  const isHeader = ({ cells }: Row): boolean => header.names.every((name, index) => name === (cells[index] ?? ''));
  const rows: Row[] = [];
  let values = 0;
  const addRow = ({ line, cells: written }: Row): void => {
    rejectSplitQuotation(line, written);
    const row = { line, cells: written.map(withoutCurlyQuotes) };
    // Concatenated files repeat their header.
    if (!row.cells.some(Boolean) || isHeader(row) || isRule(row.cells.join('|'))) return;
    checkJobCount(rows.push(row));
    values += row.cells.filter(Boolean).length;
    checkValueCount(values);
  };
  if (header.isDrawn) for (const row of drawnRows(lines, header.line, warn)) addRow(row);
  else parseRows(header, lines, addRow);
  const firstColumn = columns.findIndex(Boolean);
  const hasRowNumbers = rows.every(({ cells }) => /^\d*$/.test(cells.slice(0, firstColumn).join('')));

  const last = rows.at(-1);
  if (last && isTotal(last))
    throw new ParseError(last.line, 'This looks like a row of totals, and not a job. Remove it');

  const items = rows.map(({ line, cells }) => {
    const unnamed = cells.findIndex(
      (cell, index) => cell && !columns[index] && !(index < firstColumn && hasRowNumbers),
    );
    if (unnamed >= 0) {
      const fix = header.isDrawn ? 'write it as \\|' : 'put that text in double quotes';
      const hint = `If the text before it holds ${JSON.stringify(header.delimiter)}, ${fix}`;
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

function parseRows({ line: headerLine, delimiter }: Header, lines: string[], onRow: (row: Row) => void): void {
  const options = { delimiter, record_delimiter: '\n', trim: true, relax_column_count: true };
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
        onRow({ line, cells: cells.map((cell) => cell.trim()) });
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
