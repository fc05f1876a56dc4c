import { expect, it } from 'vitest';
import { findFlags, needsText } from '../../src/flags/flags.ts';
import { edit, flagsBetween } from './support.ts';

const FILES = {
  '.github/workflows/ci.yml':
    'jobs:\n  test:\n    steps:\n      - uses: actions/checkout@v3 # pinned\n        with:\n          version: v2.9\n          react: [18.2.0, 19.0.0-rc.1]\n      - run: npm test\n',
  '.pre-commit-config.yaml': 'repos:\n- repo: ruff\n  rev: v0.1.0\n  hooks: [{id: ruff}]\n',
  'web/.eslintrc.json': '{ "rules": { "eqeqeq": "error" } }',
  'jest.config.js': "// Jest\nmodule.exports = { testMatch: ['**/*.test.js'] };",
  'tsconfig.json': '{ "compilerOptions": { "strict": true } }',
  'vite.config.ts': "export default { base: '/a', test: {\n include: ['src'] } };",
  'package.json': JSON.stringify({
    version: '1.0.0',
    scripts: { start: 'node a.js', test: 'jest', build: 'tsc && vite build' },
    jest: { bail: 1, verbose: true },
    devDependencies: { jest: '^29.0.0' },
  }),
  'pyproject.toml': `[project]\ndependencies = [\n  "pytest>=7",\n]\n\n[tool.pytest.ini_options]\naddopts = [\n  "-x",\n]\n\n[tool.ruff]\nselect = ["E", "F"]\n[tool.poetry.group.test.dependencies]\nruff = "0.1"\n`,
  'setup.cfg': '[metadata]\nversion = 1.0\n\n[flake8]\nignore =\n    E501\n\n[tool:pytest]\ntestpaths = tests\n',
  'tox.ini': '[testenv]\ndeps = pytest==7.0\ncommands = pytest\n',
  'Cargo.toml': '[dependencies]\nserde = "1.0"\n\n[lints.clippy]\nall = "deny"\n',
  'pom.xml': `<project><properties><junit.version>5.1</junit.version></properties><build><plugins>
<plugin><artifactId>maven-jar-plugin</artifactId><configuration><index>true</index></configuration></plugin>
<plugin><artifactId>maven-surefire-plugin</artifactId><version>3.0.0</version><configuration></configuration></plugin>
</plugins></build></project>`,
  'build.gradle.kts': `dependencies {\n  testImplementation("junit:junit:4.12")\n}\ntasks.test {\n  useJUnitPlatform()\n}\njacoco {\n  toolVersion = "0.8.7"\n}\n`,
  'build.gradle': `version = '1'\ntasks.named('test') {\n  useJUnitPlatform()\n}\ntasks.named('jar') {\n  enabled = true\n}\n`,
  'App.csproj':
    '<Project><WarningsAsErrors /><NoWarn>CS1</NoWarn><PackageReference Include="xunit" Version="2.4" /></Project>',
  'tests/conftest.py': 'import pytest\n\n@pytest.fixture\ndef db():\n    return 1\n',
  Makefile: 'build:\n\tgo build\n\ntest:\n\tgo test ./...\n',
  '.editorconfig': '[*.cs]\nindent_size = 4\ndotnet_diagnostic.CA1000.severity = error\n',
};

const changed = (path, from, to) =>
  flagsBetween('checks_changed', { [path]: FILES[path] }, { [path]: edit(FILES[path], from, to) });

it.each([
  ['.github/workflows/ci.yml', 'npm test', 'npm test || true'],
  ['.github/workflows/ci.yml', '- run', '# - run'],
  ['.github/workflows/ci.yml', '18.2.0, ', ''],
  ['.pre-commit-config.yaml', '{id: ruff}', ''],
  ['web/.eslintrc.json', 'error', 'off'],
  ['jest.config.js', '**/*', 'a/*'],
  ['tsconfig.json', 'true', 'false'],
  ['vite.config.ts', "'src'", "'none'"],
  ['package.json', '"test":"jest"', '"test":"true"'],
  ['package.json', 'tsc && ', ''],
  ['package.json', '"bail":1', '"testPathIgnorePatterns":["a"]'],
  ['package.json', '"version"', '"eslintConfig":{},"version"'],
  ['package.json', '{', ''],
  ['pyproject.toml', '"-x",', '"-x",\n  "--ignore=a",'],
  ['pyproject.toml', ', "F"', ''],
  ['pyproject.toml', '[project]', '[tool.mypy]\nignore_errors = true\n[project]'],
  ['setup.cfg', 'E501', 'E501\n    F401'],
  ['setup.cfg', '= tests', '= none'],
  ['tox.ini', 'commands = pytest', 'commands = true'],
  ['Cargo.toml', 'deny', 'allow'],
  ['pom.xml', '<configuration></', '<configuration><skip>true</skip></'],
  ['pom.xml', '<properties>', '<properties><skipTests>true</skipTests>'],
  ['pom.xml', '<properties>', '<properties><maven.test.skip>true</maven.test.skip>'],
  ['build.gradle.kts', 'useJUnitPlatform()', 'exclude("**/A*")'],
  ['build.gradle.kts', 'jacoco', 'tasks.withType<Test> { enabled = false }\njacoco'],
  ['build.gradle', 'useJUnitPlatform()', 'enabled = false'],
  ['build.gradle', "version = '1'", 'test.enabled = false'],
  ['App.csproj', 'CS1', 'CS1;CS2'],
  ['tests/conftest.py', 'import pytest', 'collect_ignore = ["test_a.py"]'],
  ['Makefile', '\tgo test', '\t-go test'],
  ['.editorconfig', 'error', 'none'],
])('flags %s when %j becomes %j', (path, from, to) => {
  expect(changed(path, from, to)).toHaveLength(1);
});

it.each([
  ['.github/workflows/ci.yml', '@v3 # pinned', '@v4'],
  ['.github/workflows/ci.yml', '@v3', '@main'],
  ['.github/workflows/ci.yml', '@v3', `@${'1f'.repeat(20)}`],
  ['.github/workflows/ci.yml', 'v2.9', 'v2.11'],
  ['.github/workflows/ci.yml', '19.0.0-rc.1', '19.1.0'],
  ['.pre-commit-config.yaml', 'v0.1.0', 'v0.2.0'],
  ['web/.eslintrc.json', '{ "rules"', '{\n  "rules"'],
  ['jest.config.js', '// Jest', '// The tests'],
  ['vite.config.ts', '/a', '/b'],
  ['package.json', '^29', '^30'],
  ['package.json', '1.0.0', '1.1.0'],
  ['package.json', 'node a.js', 'node latest.js'],
  ['package.json', '"bail":1,"verbose":true', '"verbose": true, "bail": 1'],
  ['pyproject.toml', '>=7', '>=8'],
  ['pyproject.toml', '0.1', '0.2'],
  ['pyproject.toml', '[\n  "-x",\n]', "['-x']"],
  ['setup.cfg', '1.0', '1.1'],
  ['tox.ini', '7.0', '8.0'],
  ['Cargo.toml', '1.0', '1.1'],
  ['pom.xml', '3.0.0', '3.1.0'],
  ['pom.xml', '5.1', '5.2'],
  ['pom.xml', '<index>true', '<index>false'],
  ['build.gradle.kts', '4.12', '4.13'],
  ['build.gradle.kts', '0.8.7', '0.8.8'],
  ['build.gradle', 'enabled = true', 'enabled = false'],
  ['App.csproj', '2.4', '2.5'],
  ['tests/conftest.py', 'return 1', 'return 2'],
  ['Makefile', 'go build', 'go build -v'],
  ['.editorconfig', '4', '2'],
])('accepts %s when %j becomes %j', (path, from, to) => {
  expect(changed(path, from, to)).toEqual([]);
});

it('says whether a file was added, deleted or changed, also when it was not read', () => {
  const files = [
    { path: '.eslintignore', after: 'src' },
    { path: '.gitlab-ci.yml', before: 'test:' },
    { path: '.coveragerc', before: '', after: '' },
  ];
  expect(findFlags(files)).toEqual([
    { kind: 'checks_changed', path: '.eslintignore', detail: 'The lint configuration was added' },
    { kind: 'checks_changed', path: '.gitlab-ci.yml', detail: 'The CI configuration was deleted' },
    { kind: 'checks_changed', path: '.coveragerc', detail: 'The coverage configuration changed' },
  ]);
});

it('asks for the text of code and configuration only', () => {
  expect([...Object.keys(FILES), 'src/a.rs', 'A.cs'].filter((path) => !needsText(path))).toEqual([]);
  const others = [
    'README.md',
    'a.png',
    'package-lock.json',
    'node_modules/a/a.js',
    'test/fixtures/tsconfig.json',
    '.github/dependabot.yml',
  ];
  expect(others.filter(needsText)).toEqual([]);
});
