// Tables that are drawn with "|" and rules, as in Markdown and in the output of database clients.
import { excerpt, ParseError, type Warn } from './parse-error.ts';

export interface Row {
  line: number;
  cells: string[];
}

/** Whether a line only separates others, as `|---|:-:|`, `+----+` and `=====` do. */
export const isRule = (line: string): boolean => /^[\s|+:=*_,;─-╿—–-]+$/.test(line) && /[-=*_─═—–]/.test(line);

/** Whether a line is the rule under a table's header. */
export const isTableRule = (line = ''): boolean => isRule(line) && /[|+]/.test(line);

/** Quotes mean nothing in such a table. Only `\|` keeps a cell together. */
export const cellsOf = (line: string): string[] => line.split(/(?<!\\)\|/).map((cell) => textOf(cell.trim()));

/** Removes the Markdown that is about the cell, and keeps what is inside its text. */
function textOf(cell: string): string {
  const text = cell.replaceAll('\\|', '|').replace(/<br ?\/?>/gi, '\n');
  return /^`([^`]+)`$/.exec(text)?.[1] ?? /^\*\*([^*/]+)\*\*$/.exec(text)?.[1] ?? text;
}

/** Yields the rows below the header, with the same cells as it whether or not they have the outer "|". */
export function* drawnRows(lines: string[], headerLine: number, warn: Warn): Generator<Row> {
  const header = cellsOf(lines[headerLine - 1] ?? '');
  for (let line = headerLine + 1; line <= lines.length; line++) {
    const content = lines[line - 1]?.trim() ?? '';
    if (content === '' || isRule(content)) continue;
    const cells = cellsOf(content);
    if (cells.length === 1) {
      warn(line, `${excerpt(content)} is not a row of the table, so it is left out`);
      continue;
    }
    const isOtherHeader = !lines[line - 2]?.includes('|') && !isRule(lines[line - 2] ?? '') && isTableRule(lines[line]);
    if (isOtherHeader && cells.join() !== header.join())
      throw new ParseError(line, 'A second table with other columns starts here. Join the two, or split the file');
    yield { line, cells: header[0] === '' && !content.startsWith('|') ? ['', ...cells] : cells };
  }
}
