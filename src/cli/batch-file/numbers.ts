import { excerpt, ParseError } from './parse-error.ts';
import type { Scalar } from './source-node.ts';

const PLAIN = /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i;
/** One separator before three digits, which marks thousands in some locales and decimals in others. */
const AMBIGUOUS = /^[+-]?[1-9]\d{0,2}([.,])\d{3}$/;
const COMMA_GROUPS = /^[+-]?[1-9]\d{0,2}(,\d{2,3})*,\d{3}(\.\d+)?$/;
const POINT_GROUPS = /^[+-]?[1-9]\d{0,2}(\.\d{3})+(,\d+)?$/;
const DECIMAL_COMMA = /^[+-]?\d+,\d+$/;

/** Parses a number as people and spreadsheets write it, and rejects an ambiguous one. */
export function readNumber({ text, line, delimiter }: Scalar, field: string, isInteger: boolean): number {
  const bare = text
    .normalize('NFKC')
    .replace('−', '-')
    .replace(field.endsWith('_usd') ? /US\$|\$|USD/i : /^$/, '')
    .replace(/(?<=\d)[ _'’](?=\d{3}(?!\d))/g, '')
    .trim();

  const separator = AMBIGUOUS.exec(bare)?.[1];
  // A semicolon delimiter suggests a locale with a decimal comma.
  const isUnambiguous = delimiter !== ';' && (separator === ',' ? isInteger : !isInteger);
  if (separator && !isUnambiguous) {
    const readings = `${bare.replace(separator, '')} or ${Number(bare.replace(separator, '.'))}`;
    throw new ParseError(
      line,
      `${field}: ${excerpt(text)} could mean ${readings}. Write it without a thousands separator, and not with three decimals`,
    );
  }
  if (PLAIN.test(bare)) return Number(bare);
  if (COMMA_GROUPS.test(bare)) return Number(bare.replaceAll(',', ''));
  if (POINT_GROUPS.test(bare) || DECIMAL_COMMA.test(bare)) return Number(bare.replaceAll('.', '').replace(',', '.'));
  throw new ParseError(
    line,
    `${field}: ${excerpt(text)} is not a number. Write one such as ${isInteger ? 30 : 2.5}, or leave it empty`,
  );
}
