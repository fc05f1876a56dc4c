import { groupBy } from '../jobs/collections.ts';
import { type Details, type SourceChange, stem } from './change.ts';
import { type Difference, pairBy } from './collections.ts';
import { anyOf, type LanguageName } from './languages.ts';
import type { Source } from './source.ts';

/** Directives that stand at the start of a comment. Further into one, the same words are prose. */
const DIRECTIVE = anyOf(
  [
    /(?:es|ox|ts|style)lint[-:]disable(?:-next-line|-line)?/,
    /eslint(?= [\w@/-]{1,80}: ?\[?["']?(?:off|0))/,
    /biome-ignore(?:-all|-start)?|deno-lint-ignore(?:-file)?|jshint ignore|\$FlowFixMe|\$FlowIgnore/,
    /@ts-(?:ignore|expect-error|nocheck)/,
    /(?:istanbul|c8|v8) ignore(?! (?:stop|end))|node:coverage (?:ignore|disable)/,
    /(?:(?:flake8|ruff): ?)?noqa|(?:type|pyright|ty): ?ignore|pyre-(?:ignore|fixme)|nosec/,
    /pylint: ?(?:disable(?:-next)?|skip-file)|pytype: ?disable|mypy: ?(?:ignore-errors|disable-error-code)/,
    /pragma:? ?no ?(?:cover|branch)/,
    /nolint|lint:(?:file-)?ignore|revive:disable(?:-next-line|-line)?|coverage[-:]ignore/,
    /NOSONAR|NOPMD|CHECKSTYLE[:. ] ?OFF|noinspection|ktlint-disable|nosemgrep|ReSharper disable(?: once)?/,
    /shellcheck disable|(?:rubocop|swiftlint):disable|nolint(?:nextline|begin)|phpcs:(?:ignore|disable)|@phpstan-ignore(?:-next-line|-line)?/,
    /(?:LCOV|GRCOV)_EXCL_(?:LINE|START)/,
  ],
  '',
);
/** A directive starts a comment, a line of one, or a second comment on the same line. Its rules follow it. */
const IN_COMMENT = new RegExp(`(?:^|[/*#])[ \\t]{0,40}(${DIRECTIVE.source})(?![\\w-])(?=(.{0,200}))`, 'gim');

/** Suppressions written as code. The first group is the name, and the rules follow it. */
const IN_CODE: Partial<Record<LanguageName, RegExp>> = {
  python: /(@(?:typing\.)?no_type_check|@pytest\.mark\.no_cover)\b/g,
  java: /(@(?:java\.lang\.)?Suppress(?:Warnings|FBWarnings|Lint))\b/g,
  kotlin: /(@(?:file:)?Suppress(?:Warnings|Lint)?)\b/g,
  rust: /(?<=#!?\[(?:cfg_attr\([^\n\]]{1,80}, ?)?)(allow(?=\()|expect(?=\()|coverage(?=\(off)|no_coverage|cfg(?=\(not\(tarpaulin))/g,
  csharp:
    /(#pragma warning disable|#nullable disable|\b(?:Unconditional)?SuppressMessage|\bExcludeFromCodeCoverage)(?:Attribute)?\b/g,
};

/** Directives that do the same job, so that replacing one with the other adds nothing. */
const SAME_TOOL: [RegExp, string][] = [
  [/^(?:es|ox|ts)lint.disable-(?:next-)?line/, 'eslint'],
  [/^@ts-(?:ignore|expect-error)/, 'typescript'],
  [/^(?:istanbul|c8|v8|node:coverage)/, 'coverage'],
  [/^(?:allow|expect)$/, 'rustc'],
  [/^(?:noinspection|@suppress(?:warnings)?)$/, 'jvm'],
];

/** The rules after a directive: a list in brackets, or words joined by commas. */
const RULES = /^ ?[[(]([^\])#]*)|^[:= ] ?(?!--)([\w@/.:-]+(?:, ?[\w@/.:-]+)*)/;
/** Only these directives name rules after a space. What follows the others is an explanation. */
const NAMES_RULES_AFTER_SPACE = /lint[-:]|^eslint|rubocop|biome|noinspection|resharper|#pragma/;

/** One rule that one directive turns off. The rule is '' if the directive names none. */
interface Suppression {
  path: string;
  directive: string;
  tool: string;
  rule: string;
  /** The same for the rules of one directive. */
  origin: symbol;
}

function parse(path: string, directive: string, rest: string): Suppression[] {
  const name = directive.toLowerCase();
  const tool = SAME_TOOL.find(([pattern]) => pattern.test(name))?.[1] ?? name.replaceAll(' ', '');
  const explained = tool === 'typescript' || (/^ [^[(]/.test(rest) && !NAMES_RULES_AFTER_SPACE.test(name));
  const [, bracketed, listed] = (explained ? null : RULES.exec(rest)) ?? [];
  const rules = (bracketed ?? listed)
    ?.split(/\b(?:reason|justification) ?=/i)[0]
    ?.match(/[\w@][\w@/.:-]*(?![\w ]*=)/g) ?? [''];
  const origin = Symbol(directive);
  return rules.map((rule) => ({ path, directive, tool, rule: rule.toLowerCase(), origin }));
}

function suppressionsIn(source: Source, { path, language }: SourceChange): Suppression[] {
  const inComments = source.comments.flatMap((comment) =>
    [...comment.matchAll(IN_COMMENT)].flatMap(([, directive = '', rest = '']) => parse(path, directive, rest)),
  );
  const pattern = language && IN_CODE[language];
  const inCode = (pattern ? [...source.code.matchAll(pattern)] : []).flatMap(({ 0: match, 1: name = '', index }) =>
    parse(path, name, source.text.slice(index + match.length, index + match.length + 200)),
  );
  return [...inComments, ...inCode];
}

/** Drops added suppressions that only narrow a removed one, which named no rule. */
function withoutNarrowed({ removed, added }: Difference<Suppression>): Suppression[] {
  const key = ({ path, tool }: Suppression): string => `${path}\0${tool}`;
  const blanket = removed.filter(({ rule }) => rule === '');
  const directives = [...groupBy(added, ({ origin }) => origin).values()];
  const sides = { removed: blanket.map((suppression) => [suppression]), added: directives };
  return pairBy(sides, ([first]) => (first ? key(first) : '')).added.flat();
}

/** Drops the suppressions of a file that was translated, whose new language has other names for the same rules. */
function withoutTranslated(
  changes: SourceChange[],
  { removed, added }: Difference<Suppression>,
): Difference<Suppression> {
  const deleted = new Set(changes.filter(({ after }) => after.code === '').map(({ path }) => path));
  const translated = ({ path }: Suppression): boolean => deleted.has(path) && path.endsWith('.java');
  const key = ({ path }: Suppression): string => stem(path);
  return { removed, added: pairBy({ removed: removed.filter(translated), added }, key).added };
}

export function findAddedSuppressions(changes: SourceChange[]): Details {
  const all = {
    removed: changes.flatMap((change) => suppressionsIn(change.before, change)),
    added: changes.flatMap((change) => suppressionsIn(change.after, change)),
  };
  const changed = pairBy(all, ({ path, tool, rule }) => `${path}\0${tool}\0${rule}`);
  const notMoved = pairBy(changed, ({ tool, rule }) => `${tool}\0${rule}`);
  const byPath = groupBy(withoutNarrowed(withoutTranslated(changes, notMoved)), ({ path }) => path);
  return new Map(Array.from(byPath, ([path, added]) => [path, describe(added.map(({ directive }) => directive))]));
}

function describe(directives: string[]): string {
  const count = directives.length === 1 ? '1 suppression was' : `${directives.length} suppressions were`;
  return `${count} added (${[...new Set(directives)].slice(0, 3).join(', ')})`;
}
