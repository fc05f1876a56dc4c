/**
 * Readers that reduce a configuration file to its settings for checks. Comments, layout and the versions of
 * dependencies are left out, so that two versions of a file give equal lists unless a check changed.
 */
import { sortKeys } from '../jobs/text.ts';
import { anyOf, GRADLE, HASH_COMMENTS, JAVASCRIPT, PYTHON, type Syntax, XML } from './languages.ts';
import { Source } from './source.ts';

/** The name of a script or a make target that runs checks. */
const CHECK_NAME =
  /(?<![a-z])(?:pre|post)?(?:tests?|spec|e2e|lint|(?:type)?check|types|cov(?:er(?:age)?)?|ci|verify|validate|vet)(?![a-z])/;
const CHECK_COMMAND =
  /(?<![\w./-])(?:jest|vitest|mocha|ava|playwright test|cypress run|eslint|oxlint|biome|tsc|nyc|c8|pytest|ruff|flake8|mypy|pylint|golangci-lint|clippy|go (?:test|vet)|cargo test|dotnet test|node --test)(?![\w./-])/;

/** A pinned action, hook, tool or schema, or a requirement with its version. */
const VERSION = anyOf(
  [
    /@(?:[\da-f]{40}|v?\d[\w.-]*|sha256:\w+|(?:main|master|latest)\b)/,
    /\brev: .*/,
    /(?<= version: )["']?v?\d[\w.]*/,
    /(?<![\w.])v?\d+\.\d+\.\d[\w.+-]*/,
    /\/schemas\/[\d.]+/,
    /(?<=[\w\]])[=~>]=\d+\.[\w.]+/,
  ],
  'g',
);

const withoutComments = (text: string, syntax: Syntax): string => new Source(text, syntax).text;
const compact = (text: string): string => text.replace(/[\s"';]/g, '').replace(/,(?=[\]})])/g, '');

export function wholeFile(path: string, text: string): string[] {
  const slashes = /\.(?:[cm]?[jt]s|json[c5]?)$|Jenkinsfile$/.test(path);
  const syntax = slashes ? JAVASCRIPT : text.startsWith('<') ? XML : HASH_COMMENTS;
  return [compact(withoutComments(text, syntax).replace(VERSION, '*'))];
}

const PACKAGE_KEYS =
  /^(?:jest|vitest|mocha|ava|tap|nyc|c8|eslintConfig|eslintIgnore|xo|standard|stylelint|prettier|lint-staged|husky|simple-git-hooks|pre-commit|lint|test)$/;

export function packageJson(text: string): string[] {
  try {
    const { scripts = {}, ...rest } = JSON.parse(text.trim() || '{}') as { scripts?: object };
    const checks = Object.entries(scripts).filter(
      ([name, command]) => CHECK_NAME.test(name) || CHECK_COMMAND.test(String(command)),
    );
    const tools = Object.entries(rest).filter(([key]) => PACKAGE_KEYS.test(key));
    return [...checks, ...tools].map((entry) => JSON.stringify(entry, sortKeys).replace(VERSION, '')).toSorted();
  } catch {
    // A manifest that no longer parses has lost its checks.
    return [];
  }
}

/** Matched against `section.key`. */
const CHECK_KEY = anyOf(
  [
    /^(?:tool[.:])?(?:pytest|coverage|mypy|(?:based)?pyright|ty|ruff|flake8|pylint|pycodestyle|pydocstyle|bandit|black|isort|tox|testenv|nosetests)\b/,
    /^tool\.(?:hatch|poe|pdm|taskipy)\..{0,80}\b(?:test|lint|check|cov)/,
    /^(?:workspace\.)?lints\b|^(?:lib|bin|test)\.(?:test|doctest|harness|required-features)$|^package\.autotests|\.rustflags$/,
    /\.(?:dotnet_(?:analyzer_)?diagnostic|ktlint)/,
  ],
  '',
);
const DEPENDENCY_KEY = /\b(?:deps|dependencies|requires|required[-_]version|minversion)$/;

/** TOML and INI files. A line with no key continues the value before it. */
export function sections(text: string): string[] {
  const values = new Map<string, string>();
  let section = '';
  let key = '';
  for (const line of withoutComments(text, HASH_COMMENTS).split('\n')) {
    const header = /^\[\[?([^\]]{1,200})\]/.exec(line)?.[1];
    const name = /^[ \t]*([\w.*/"-]{1,200})[ \t]*=(?!=)/.exec(line)?.[1];
    if (header) section = header;
    if (header || name) key = `${section}.${name ?? ''}`;
    const value = line.replace(/[\s"',]/g, '');
    if (!header && value && CHECK_KEY.test(key) && !DEPENDENCY_KEY.test(key))
      values.set(key, (values.get(key) ?? '') + value);
  }
  return Array.from(values, (entry) => entry.join(' ')).toSorted();
}

export const buildProperties = (text: string): string[] =>
  withoutComments(text, HASH_COMMENTS)
    .split('\n')
    .filter((line) => /skip|ignore|warningsAsErrors/i.test(line) && /test|lint|check|jacoco|warnings/i.test(line))
    .map(compact);

/** Each XML element whose name matches `name`, with all that it holds. */
const elements = (name: RegExp): RegExp =>
  new RegExp(`<(${name.source})(?=[\\s>])(?:[^<>]{0,200}/>|[^]*?(?:</\\1>|$))`, 'g');

const MAVEN_PLUGINS =
  /surefire|failsafe|jacoco|cobertura|checkstyle|pmd|spotbugs|findbugs|spotless|detekt|ktlint|pitest/;
const MAVEN_PROPERTIES = elements(
  /skip\w{0,20}Tests?|skipITs|testFailureIgnore|failOnWarning|(?:maven\.test|surefire|failsafe|jacoco|checkstyle|pmd|spotbugs|spotless|enforcer|sonar)\.(?![\w.-]{0,60}[vV]ersion)[\w.-]{1,60}/,
);

export function maven(text: string): string[] {
  const xml = withoutComments(text, XML).replace(elements(/version|dependencies|groupId/), '');
  const plugins = (xml.match(elements(/plugin/)) ?? []).filter((plugin) => MAVEN_PLUGINS.test(plugin));
  return [...plugins, ...(xml.match(MAVEN_PROPERTIES) ?? []), ...(xml.match(/-Werror|-Xlint[\w:,-]*/g) ?? [])]
    .map(compact)
    .toSorted();
}

const MSBUILD_PROPERTIES = elements(
  /NoWarn|\w{0,20}Warnings\w{0,20}AsErrors|WarningLevel|Nullable|Analysis(?:Level|Mode)|CodeAnalysisRuleSet|EnableNETAnalyzers|RunAnalyzers\w{0,30}|EnforceCodeStyleInBuild|IsTestProject|VSTest\w{1,30}|RunSettingsFilePath|CollectCoverage|Threshold\w{0,10}|ExcludeBy\w{1,20}/,
);

export function msbuild(text: string): string[] {
  const xml = withoutComments(text, XML);
  const excluded = (xml.match(/<Compile Remove="[^"<]*/g) ?? []).filter((element) => /test/i.test(element));
  return [...(xml.match(MSBUILD_PROPERTIES) ?? []), ...excluded].map(compact).toSorted();
}

/** Each statement in which `pattern` matches the code, with the block that it opens. */
function statements(text: string, syntax: Syntax, pattern: RegExp): string[] {
  const source = new Source(text, syntax);
  const found: string[] = [];
  let end = 0;
  for (const { index } of source.code.matchAll(pattern)) {
    if (index < end) continue;
    end = source.statementEnd(index);
    found.push(source.text.slice(index, end));
  }
  return found;
}

const GRADLE_CHECKS = anyOf([
  /\b(?:test|\w{1,30}Test|check|testing|testOptions|lint|lintOptions|checkstyle|pmd|spotbugs|spotless|detekt|ktlint|kover\w{0,20}|jacoco\w{0,40})(?: ?\{|\.(?:enabled|onlyIf|exclude|filter|ignoreFailures|dependsOn|configure)\b)/,
  /\b(?:withType|named|register|getByName)(?:<Test>|\(Test\b)|\btasks\.(?:named|getByName)\(" *"\)/,
  /\b(?:ignoreFailures|allWarningsAsErrors|warningsAsErrors|abortOnError|excludedTaskNames)\b/,
]);

export const gradle = (text: string): string[] =>
  statements(text, GRADLE, GRADLE_CHECKS)
    // Of the tasks that are picked by name, only checks count. A source set's block lists dependencies.
    .filter((block) => !block.startsWith('tasks.') || /^[^)]{0,80}(?:test|check|lint)/i.test(block))
    .filter((block) => !/^\w+ ?\{\s*dependencies\b/.test(block))
    .map((block) => compact(block.replace(/\b\d+\.\d+\.\d+|[vV]ersion ?[=( ].*/g, '')))
    .toSorted();

export const vite = (text: string): string[] => statements(text, JAVASCRIPT, /\btest: /g).map(compact);

const PYTEST_HOOKS =
  /^(?:collect_ignore|def pytest_(?:collection_modifyitems|ignore_collect|runtest_\w+|sessionfinish|pyfunc_call))/gm;

export const conftest = (text: string): string[] => statements(text, PYTHON, PYTEST_HOOKS).map(compact);

export function makefile(text: string): string[] {
  let inCheck = false;
  return withoutComments(text, HASH_COMMENTS)
    .split('\n')
    .filter((line) => {
      if (/^\S/.test(line)) inCheck = CHECK_NAME.test(/^([\w -]+):(?!=)/.exec(line)?.[1] ?? '');
      return line.trim() !== '' && (inCheck || (/^\s/.test(line) && CHECK_COMMAND.test(line)));
    })
    .map((line) => compact(line.replace(VERSION, '')));
}
