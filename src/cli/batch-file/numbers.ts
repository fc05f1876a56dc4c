import { excerpt, Misread, type Scalar } from './tree.ts';

const PLAIN = /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i;
/** One mark before three digits: thousands in one country, and a fraction in another. */
const DOUBTFUL = /^[+-]?[1-9]\d{0,2}([.,])\d{3}$/;
const COMMA_GROUPS = /^[+-]?[1-9]\d{0,2}(,\d{2,3})*,\d{3}(\.\d+)?$/;
const POINT_GROUPS = /^[+-]?[1-9]\d{0,2}(\.\d{3})+(,\d+)?$/;
const DECIMAL_COMMA = /^[+-]?\d+,\d+$/;

/** A number as a person or a spreadsheet writes it. One that could be read in two ways is refused. */
export function readNumber({ text, line, delimiter }: Scalar, field: string, isWhole: boolean): number {
  const bare = text
    .normalize('NFKC')
    .replace('−', '-')
    .replace(field.endsWith('_usd') ? /US\$|\$|USD/i : /^$/, '')
    .replace(/(?<=\d)[ _'’](?=\d{3}(?!\d))/g, '')
    .trim();

  const mark = DOUBTFUL.exec(bare)?.[1];
  // Semicolons are the sign of a country that writes a decimal comma.
  const isClear = delimiter !== ';' && (mark === ',' ? isWhole : !isWhole);
  if (mark && !isClear) {
    const readings = `${bare.replace(mark, '')} or ${Number(bare.replace(mark, '.'))}`;
    throw new Misread(
      line,
      `${field}: ${excerpt(text)} could mean ${readings}. Write it without a thousands separator, and not with three decimals`,
    );
  }
  if (PLAIN.test(bare)) return Number(bare);
  if (COMMA_GROUPS.test(bare)) return Number(bare.replaceAll(',', ''));
  if (POINT_GROUPS.test(bare) || DECIMAL_COMMA.test(bare)) return Number(bare.replaceAll('.', '').replace(',', '.'));
  throw new Misread(
    line,
    `${field}: ${excerpt(text)} is not a number. Write one such as ${isWhole ? 30 : 2.5}, or leave it empty`,
  );
}
