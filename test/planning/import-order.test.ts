import fc from 'fast-check';
import { expect, test } from 'vitest';
import { orderJobs } from '../../src/jobs/order.ts';
import { expandOver } from './support.ts';

/** Checks that `path` depends on exactly `used`, in a repository that also has the files in `unused`. */
async function expectImports(path, text, used, unused) {
  const { dependencies } = await expandOver({ [path]: text, ...used, ...unused }, { files: '**', order: 'imports' });
  expect(dependencies[path]).toEqual(Object.keys(used).sort());
}
const empty = (...paths) => Object.fromEntries(paths.map((path) => [path, '']));

test('TypeScript follows every form of import, and nothing in comments or strings', () =>
  expectImports(
    'src/main.tsx',
    `import a from './a.js'; import type { B } from "./b"; export * from './dir'; import './style.css?inline';
     import c = require('../c.cjs'); type D = import('./d').D; const e = await import(\`./e.mjs\`);
     // import './no';
     const text = "require('./no')" + \`import './no' \${require('./f')}\` + /import '.\\/no'/;
     @Decorated() export class View { render() { return <p>Don't import './no'</p>; } }`,
    empty('src/a.ts', 'src/b.tsx', 'src/dir/index.js', 'src/style.css', 'c.cts', 'src/d.d.ts', 'src/e.mts', 'src/f.js'),
    empty('src/no.ts', 'src/a.js', 'src/b/index.ts'),
  ));

test('TypeScript follows inherited `paths`, `baseUrl`, workspace packages and `imports`', () =>
  expectImports(
    'app/main.ts',
    "import '@/a'; import '@/lib/b'; import 'shared/c'; import '@acme/ui'; import '@acme/ui/icon'; import '#d'; import 'react';",
    empty('app/src/a.ts', 'lib/b.ts', 'shared/c.ts', 'ui/src/index.ts', 'ui/icons/all.ts', 'app/d.ts'),
    {
      'base.json':
        '{"compilerOptions": {"baseUrl": ".", /* comment */ "paths": {"@/*": ["no/*", "app/src/*"], "@/lib/*": ["lib/*"],}}}',
      'app/tsconfig.json': '{"references": [{"path": "./tsconfig.app.json"}]}',
      'app/tsconfig.app.json': '{"extends": "../base"}',
      'app/package.json': '{"imports": {"#d": "./d.js"}}',
      'ui/package.json':
        '{"name": "@acme/ui", "exports": {".": {"import": "./dist/index.js"}, "./icon": "./icons/all.js"}}',
      ...empty('app/src/lib/b.ts', 'app/react.ts'),
    },
  ));

test('Python follows absolute and relative imports, at any depth', () =>
  expectImports(
    'src/app/web/views.py',
    `"""import app.no"""
import json, app.a as a  # import app.no
from app import (b,  # (no)
    CONSTANT)
from . import c
from ..d import *
def lazy(): import tool.e; text = f"{1} import app.no"`,
    empty(
      'src/app/a.py',
      'src/app/b/__init__.py',
      'src/app/__init__.py',
      'src/app/web/c.py',
      'src/app/d.py',
      'libs/tool/e.py',
    ),
    empty(
      'src/app/no.py',
      'src/app/web/json.py',
      'src/app/web/__init__.py',
      'libs/tool/__init__.py',
      'scripts/json.py',
    ),
  ));

test('Go follows imported packages, and names from the same package', () =>
  expectImports(
    'svc/main.go',
    `package main
import (
  "fmt"
  _ "example.com/m/db" // "example.com/m/no"
)
import lib "example.com/m/v2"
type config struct { Port int }
func main() { count := helper(Second); fmt.Println(\`\\\`, "Unused", '"', count, config{Port: 1}.Port) }`,
    {
      'db/a.go': 'package db',
      'db/b.go': 'package db',
      'next/lib.go': 'package lib',
      'svc/helper.go': 'package main\nfunc helper[T any](t T) int { return 0 }',
      'svc/consts.go': 'package main\nconst (\n  First = iota\n  Second\n)',
    },
    {
      'go.mod': 'module example.com/m\n',
      'next/go.mod': 'module "example.com/m/v2" // comment\n',
      'db/a_test.go': 'package db',
      'no/no.go': 'package no',
      'svc/other.go': 'package main\nvar Unused, Port, count int\nfunc (s server) helper() {}',
    },
  ));

test('a Go variable hides a name of its package only in its own function, and after its statement', () =>
  expectImports(
    'a.go',
    `package p
func one() { sum, err := sum(1); use(sum, err) }
func two(limit int) { for size := 0; size < limit; size++ {} }
func three() int { return limit }`,
    { 'sum.go': 'package p\nfunc sum(a int) {}', 'limit.go': 'package p\nconst limit = 1' },
    { 'other.go': 'package p\nvar err, size int' },
  ));

test('Java follows imports, qualified names and classes of the same package', () =>
  expectImports(
    'app/src/main/java/Main.java',
    `package com.app;
import static com.lib.Util.max; import com.lib.Outer.Inner; import com.model.*; import java.util.List;
/* import com.lib.No; /* Quiet */
class Main<T> extends Base { User u; Hidden h = com.far.Away.make('"', "Quiet", UtilsKt.x()); List<Inner> l; String s = """
  Quiet \\""" "" """; Fixture record; }`,
    {
      'lib/Util.java': 'package com.lib; public final class Util {}',
      'lib/Outer.java': 'package com.lib; public record Outer(int a) { class Inner {} }',
      'model/User.kt': 'package com.model\ndata class User(val a: Int)',
      'far/Away.java': 'package com.far; public enum Away {}',
      'app/src/main/java/Base.java': 'package com.app; interface Base {}',
      'app/src/main/java/Second.java': 'package com.app; class Second {} @interface Hidden {}',
      'app/utils.kt': 'package com.app\nfun x() = 1',
    },
    {
      'lib/No.java': 'package com.lib; class No {}',
      'model/Order.java': 'package com.model; class Order {}',
      'app/Quiet.java': 'package com.app; class Quiet { class User {} }',
      'app/List.java': 'package com.app; class List {}',
      'other/Base.java': 'package com.app; interface Base {}',
      'app/src/test/java/Fixture.java': 'package com.app; class Fixture {}',
    },
  ));

test('Kotlin follows functions, extensions, aliases and string templates', () =>
  expectImports(
    'Main.kt',
    `@file:JvmName("App")
package app
import lib.\`in\`.parse as read
import lib.Shape
/* /* nested */ import lib.No */
fun \`it's main\`(size: Int) = read("""\\""" + "No \${format("}")} No").second().count + size + secret() + Main::class
object Main : Service`,
    {
      'a/x.kt': 'package lib.`in`\nfun parse(s: String) = s',
      'a/y.kt': 'package lib\nenum class Shape { A }',
      'format.kt': 'package app\ninternal fun format(s: String) = s',
      'lists.kt': 'package app\nfun <T : List<T>> List<T>?.second() = this',
      'service.kt': 'package app\nfun interface Service { fun run() }',
    },
    {
      'a/No.kt': 'package lib\nclass No',
      'other.kt':
        'package app\nclass No { fun format() {} }\nval size = 1\nval count = 2\nprivate inline fun secret() = 1',
    },
  ));

const modules = (imports) =>
  Object.fromEntries(
    Object.entries(imports).map(([name, used]) => [`${name}.js`, used.map((it) => `import './${it}.js';`).join('\n')]),
  );

test('a cycle is one job, and a large one gets a warning', async () => {
  const files = modules({ a: ['b'], b: ['c'], c: ['a', 'd'], d: [], e: ['b', 'e'] });
  const { dependencies, warnings } = await expandOver(files, { files: '*', order: 'imports' });
  expect(dependencies).toEqual({ 'a.js+b.js+c.js': ['d.js'], 'd.js': [], 'e.js': ['a.js+b.js+c.js'] });
  expect(warnings).toEqual([expect.stringMatching(/^3 of the 5 paths depend on each other in a cycle/)]);
});

test('an import through a file that is not selected orders jobs, but never merges them', async () => {
  const files = modules({
    a: ['index'],
    index: ['b', 'c'],
    b: [],
    c: ['b', 'index'],
    d: ['index'],
    x: ['y'],
    y: ['z'],
    z: ['w'],
    w: ['x'],
  });
  const { dependencies } = await expandOver(
    files,
    { command: 'list', order: 'imports' },
    'a.js\nb.js\nc.js\nx.js\nz.js',
  );
  expect(dependencies).toEqual({ 'a.js': ['b.js', 'c.js'], 'b.js': [], 'c.js': ['b.js'], 'x.js': [], 'z.js': [] });
});

test('a folder has the imports of its files', async () => {
  const files = modules({ 'a/deep/x': ['../../b/y'], 'b/y': ['z'], 'b/z': [] });
  expect((await expandOver(files, { directories: '*', order: 'imports' })).dependencies).toEqual({ a: ['b'], b: [] });
});

test('a syntax error keeps the imports above it, and what was not read gets a warning', async () => {
  const files = { 'a.ts': "import './b';\nconst x = {;\n", 'b.ts': '', 'c.rb': '' };
  const { dependencies, warnings } = await expandOver(files, { files: '*', order: 'imports' });
  expect(dependencies['a.ts']).toEqual(['b.ts']);
  expect(warnings).toEqual([
    expect.stringContaining('read for "c.rb"'),
    expect.stringContaining('miss imports in "a.ts"'),
  ]);
});

test('groups hold each file once, never form a cycle, and wait for what their files import', () =>
  fc.assert(
    fc.asyncProperty(
      fc.array(fc.array(fc.nat(11), { maxLength: 2 }), { minLength: 12, maxLength: 12 }),
      fc.integer({ min: 1, max: 5 }),
      async (imports, group) => {
        const files = modules(Object.fromEntries(imports.entries()));
        const { jobs } = await expandOver(files, { files: '*', order: 'imports', group, scope: ['{{paths}}'] });
        const jobOf = (file) => jobs.find(({ scope }) => scope.includes(`${file}.js`));

        expect(jobs.flatMap(({ scope }) => scope.map(String)).sort((a, b) => (a < b ? -1 : 1))).toEqual(
          Object.keys(files).sort(),
        );
        expect(orderJobs(jobs).issues).toEqual([]);
        for (const [file, used] of imports.entries())
          for (const other of used) expect([jobOf(file).key, ...jobOf(file).depends_on]).toContain(jobOf(other).key);
      },
    ),
    { seed: 1, numRuns: 40 },
  ));
