import type { ChangedFile, Details } from './change.ts';
import * as settings from './settings.ts';

interface ConfigFile {
  /** What the flag calls the file's relevant part. */
  subject: string;
  /** Patterns for the end of the path, from a folder's boundary. */
  paths: RegExp[];
  /** The settings in the file that affect checks. Without it, every setting does. */
  read?: (text: string) => string[];
}

const CONFIG_FILES: ConfigFile[] = [
  {
    subject: 'CI configuration',
    paths: [
      /\.(?:github|gitea|forgejo)\/workflows\/[^/]+\.ya?ml|\.github\/actions\/[^/]+\/action\.ya?ml/,
      /\.(?:circleci|buildkite|woodpecker|ci|husky|githooks|gitlab\/ci)\/[^/]+(?<!\.md)/,
      /\.?(?:gitlab-ci|travis|drone|cirrus|woodpecker|appveyor|bitbucket-pipelines|azure-pipelines[\w.-]*)\.ya?ml/,
      /Jenkinsfile|\.pre-commit-config\.ya?ml|\.?lefthook\.ya?ml|\.lintstagedrc[\w.]*|lint-staged\.config\.\w+/,
    ],
  },
  {
    subject: 'lint configuration',
    paths: [
      /\.(?:eslint|oxlint|stylelint|jshint|prettier)(?:rc[\w.]*|ignore)|(?:eslint|oxlint|stylelint|prettier|xo)\.config\.\w+/,
      /biome\.jsonc?|tslint\.json|\.flake8|\.?pylintrc(?:\.toml)?|\.?ruff\.toml|\.bandit|\.isort\.cfg/,
      /[\w-]*(?:checkstyle|spotbugs|findbugs|pmd|detekt)[\w-]*\.(?:xml|ya?ml)|(?:checkstyle|spotbugs|pmd|detekt)\/[\w-]+\.(?:xml|ya?ml)/,
      /lint(?:-baseline)?\.xml|\.golangci\.\w+|staticcheck\.conf|\.?revive\.toml|\.?(?:clippy|rustfmt)\.toml|deny\.toml/,
      /[^/]*\.(?:ruleset|globalconfig)|stylecop\.json|sonar-project\.properties/,
    ],
  },
  {
    subject: 'test configuration',
    paths: [
      /(?:jest|vitest|playwright|cypress|karma|ava|wdio)(?:[.-]\w+)?\.(?:config|conf|workspace)(?:\.\w+){1,2}|cypress\.json/,
      /\.mocharc\.\w+|mocha\.opts|jasmine\.json|\.taprc|\.?pytest\.(?:ini|toml)|tox\.(?:ini|toml)|noxfile\.py/,
      /junit-platform\.properties|testng\.xml|nextest\.toml|[^/]*\.runsettings|xunit\.runner\.json/,
    ],
  },
  {
    subject: 'type-check configuration',
    paths: [/[jt]sconfig(?:[.-][\w-]+){0,3}\.json|\.flowconfig|\.?mypy\.ini|pyrightconfig\.json/],
  },
  {
    subject: 'coverage configuration',
    paths: [
      /\.coveragerc|\.(?:nyc|c8)rc[\w.]*|(?:nyc|c8)\.config\.\w+|\.?codecov\.ya?ml|\.?tarpaulin\.toml|\.testcoverage\.ya?ml/,
    ],
  },
  ...(
    [
      [/package\.json|deno\.json/, settings.packageJson],
      [/pyproject\.toml|setup\.cfg|Cargo\.toml|\.cargo\/config(?:\.toml)?|\.editorconfig/, settings.sections],
      [/gradle\.properties|\.mvn\/maven\.config/, settings.buildProperties],
      [/pom\.xml/, settings.maven],
      [/[^/]*\.gradle(?:\.kts)?/, settings.gradle],
      [/[^/]*\.(?:csproj|props|targets)/, settings.msbuild],
      [/vite\.config\.\w+/, settings.vite],
      [/conftest\.py/, settings.conftest],
      [/(?:GNUm|M|m)akefile|[Jj]ustfile/, settings.makefile],
    ] as const
  ).map(([path, read]) => ({ subject: 'test or lint configuration', paths: [path], read })),
];

const MATCHERS = CONFIG_FILES.map((file) => ({
  ...file,
  path: new RegExp(`(?:^|/)(?:${file.paths.map(({ source }) => source).join('|')})$`),
}));

/** Settings in these folders are input to tests. */
const TEST_DATA = /(?:^|\/)(?:testdata|(?:__)?fixtures(?:__)?)\//;

const configFileAt = (path: string): ConfigFile | undefined =>
  TEST_DATA.test(path) ? undefined : MATCHERS.find((file) => file.path.test(path));

export const mayConfigureChecks = (path: string): boolean => configFileAt(path) !== undefined;

function describeChange({ path, before, after }: ChangedFile): string | undefined {
  const file = configFileAt(path);
  if (!file) return undefined;
  const read = (text = ''): string => (file.read?.(text) ?? settings.wholeFile(path, text)).join('\n');
  if (file.read) return read(before) === read(after) ? undefined : `The ${file.subject} changed`;
  if (before === undefined) return `The ${file.subject} was added`;
  if (after === undefined) return `The ${file.subject} was deleted`;
  const unread = before === '' && after === '';
  return unread || read(before) !== read(after) ? `The ${file.subject} changed` : undefined;
}

export function findChangedChecks(files: ChangedFile[]): Details {
  const details: Details = new Map();
  for (const file of files) {
    const detail = describeChange(file);
    if (detail) details.set(file.path, detail);
  }
  return details;
}
