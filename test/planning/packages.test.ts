// biome-ignore-all lint/suspicious/noTemplateCurlyInString: Maven and Gradle write their variables this way.
import { expect, test } from 'vitest';
import { expandOver } from './support.ts';

const packagesOf = (files, packages = true) => expandOver(files, { packages });

test('Maven: nested modules, profiles, properties, parents and inherited dependencies', async () => {
  const pom = (name, body = '', parent = 'root') =>
    `<?xml version="1.0"?><project><parent><groupId>org.x</groupId><artifactId>${parent}</artifactId></parent><artifactId>${name}</artifactId>${body}</project>`;
  const uses = (name, group = '${project.groupId}') =>
    `<dependencies><dependency><groupId>${group}</groupId><artifactId>${name}</artifactId></dependency></dependencies>`;

  const { dependencies } = await packagesOf({
    'pom.xml': `<project><groupId>org.x</groupId><artifactId>root</artifactId><properties><v>2.13</v></properties>
      <modules><module>core</module><module>apps/</module><module>base</module><!-- <module>old</module> --></modules>
      <profiles><profile><modules><module>tools/alt.xml</module></modules></profile></profiles>
      <dependencyManagement>${uses('web')}</dependencyManagement></project>`,
    'core/pom.xml': pom('core_${v}', '<dependencies/>'),
    'base/pom.xml': pom('base'),
    'apps/pom.xml': pom('apps', `<modules><module>web</module></modules>${uses('core_2.13')}`),
    'apps/web/pom.xml': pom('web', '', 'apps'),
    'tools/alt.xml': pom('tools', uses('web', 'org.other'), 'base'),
    'old/pom.xml': pom('old'),
  });

  expect(dependencies).toEqual({ 'apps/web': ['core'], base: [], core: [], tools: ['base'] });
});

test('Gradle: Groovy and Kotlin scripts, moved projects, accessors and blocks in the root script', async () => {
  const { dependencies, warnings } = await packagesOf({
    'settings.gradle': `include 'app',
      ':libs:user-api' // , 'old'
      include("core", "cli", "gone"); include "plugin-$name"
      project(':core').projectDir = new File(rootDir, 'modules/core')`,
    'build.gradle': "project(':cli') { dependencies { implementation project(path: ':app', configuration: 'x') } }",
    'app/build.gradle.kts': 'dependencies { api(projects.libs.userApi) /* api(project(":cli")) */ }',
    'libs/user-api/user-api.gradle': "dependencies { api(project(':core')) { transitive = false } }",
    'modules/core/build.gradle': "println project(':app').version",
    'cli/Main.java': '',
    'old/build.gradle': '',
  });

  expect(dependencies).toEqual({
    app: ['libs/user-api'],
    cli: ['app'],
    'libs/user-api': ['modules/core'],
    'modules/core': [],
  });
  expect(warnings).toEqual([expect.stringContaining('compute some project names'), expect.stringContaining('":gone"')]);
});

const crate = (name, rest = '') => `[package]\nname = "${name}"\n${rest}`;

test('Cargo: globs, exclusions, inherited, renamed and patched dependencies, and implicit members', async () => {
  const { dependencies } = await packagesOf({
    'Cargo.toml': crate(
      'root',
      `[dependencies]\na = { path = "crates/a/" }
       [workspace]\nmembers = ["crates/*"]\nexclude = ["crates/old"]
       [workspace.dependencies]\nb = { path = "crates/b" }
       [patch.crates-io]\nc = { path = "crates/c" }`,
    ),
    'crates/a/Cargo.toml': crate('a', '[target."cfg(unix)".dev-dependencies]\nb.workspace = true'),
    'crates/b/Cargo.toml': crate('b', '[dependencies]\na = "1"\nrenamed = { package = "c", version = "1" }'),
    'crates/c/Cargo.toml': crate('c', '[build-dependencies]\ngen = { path = "../../gen" }'),
    'crates/old/Cargo.toml': crate('old'),
    'gen/Cargo.toml': crate('gen'),
  });

  expect(dependencies).toEqual({
    '.': ['crates/a'],
    'crates/a': ['crates/b'],
    'crates/b': ['crates/c'],
    'crates/c': ['gen'],
    gen: [],
  });
});

test('Go: modules depend on what they require or import', async () => {
  const { dependencies } = await packagesOf({
    'go.work': 'go 1.22\r\nuse (\r\n  ./a // first\r\n  "./b/"\r\n  // ./old\r\n)\r\nuse ./c\r\n',
    'a/go.mod': 'module x.io/a\nrequire (\n  x.io/b v0.0.0\n  other.io/c v1.0.0\n)',
    'b/go.mod': 'module x.io/b',
    'b/b.go': 'package b\nimport "x.io/c/util"',
    'c/go.mod': 'module x.io/c',
    'old/go.mod': 'module x.io/old',
  });

  expect(dependencies).toEqual({ a: ['b'], b: ['c'], c: [] });
});

test('a JavaScript workspace is read alone, unless the other kinds are named', async () => {
  const files = {
    'package.json': '{"workspaces": ["web"]}',
    'web/package.json': '{}',
    'Cargo.toml': '[workspace]\nmembers = ["core"]',
    'core/Cargo.toml': crate('core'),
  };
  expect(await packagesOf(files)).toMatchObject({
    jobs: [{ key: 'web' }],
    warnings: [expect.stringContaining('[npm, cargo]')],
  });
  expect((await packagesOf(files, ['npm', 'cargo'])).dependencies).toEqual({ core: [], web: [] });
});

test.each([
  [{ 'pom.xml': '<project><modules></project>' }, /^pom.xml cannot be read.*Line 1/],
  [{ 'Cargo.toml': '[workspace' }, /^Cargo.toml cannot be read/],
  [{ 'Cargo.toml': '[workspace]\nmembers = ["none/*"]' }, /matches no committed package/],
  [{ 'go.mod': 'module x', 'package.json': '{}' }, /^No workspace is declared in .*go.work/],
])('%j is refused', (files, message) => expect(packagesOf(files)).rejects.toThrow(message));
