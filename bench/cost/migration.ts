// A migration from `require` to `import`, and the scripted models that carry it out.
import { use } from '../../src/simulator/script.ts';
import type { Script } from '../../src/simulator/types.ts';

export interface Models {
  large: string;
  small: string;
}

/** About 8,000 tokens, at the simulator's four bytes a token. */
export const GUIDE = Array.from(
  { length: 320 },
  (_, rule) =>
    `${rule}. Keep each export's name, put imports first, and leave the behaviour of the module unchanged.\n`,
).join('');

/** The least that can convert a file. Of ten files, the codemod can do five, the small model three more, and the large one all. */
const DIFFICULTIES = [
  ...Array<'codemod'>(5).fill('codemod'),
  ...Array<'small'>(3).fill('small'),
  ...Array<'large'>(2).fill('large'),
];

const LOADS = {
  codemod: { before: '', after: '' },
  small: { before: "const { format } = require('./format.js');\n", after: "import { format } from './format.js';\n" },
  large: {
    before: 'const plugin = require(process.env.PLUGIN);\n',
    after: 'const plugin = await import(process.env.PLUGIN);\n',
  },
};

const difficultyOf = (file: number) => DIFFICULTIES[(file * 3) % DIFFICULTIES.length] ?? 'codemod';
const pathOf = (file: number): string => `src/${file}.js`;

/** A module of about 800 tokens. */
function sourceOf(file: number, state: 'before' | 'after'): string {
  const first = state === 'before' ? "const db = require('./db.js');\n" : "import db from './db.js';\n";
  const functions = Array.from(
    { length: 30 },
    (_, i) =>
      `\nfunction findRecord${file}x${i}(id) {\n  return db.query('select * from table${i} where id = ?', [id]);\n}\n`,
  );
  return first + LOADS[difficultyOf(file)][state] + functions.join('');
}

export const filesOf = (count: number): [path: string, text: string][] =>
  Array.from({ length: count }, (_, file) => [pathOf(file), sourceOf(file, 'before')]);

const verifyOf = (path: string): string => `! grep -n 'require(' ${path}`;

/** The template as the first release takes it. */
export const TEMPLATE = {
  files: 'src/*.js',
  prompt: `${GUIDE}\nConvert {{path}} to an ES module. TASK:{{stem}}`,
  scope: ['{{path}}'],
  verify: verifyOf('{{path}}'),
};

export const CODEMOD = String.raw`sed -i -E "s/^const (\w+) = require\(('.*')\);/import \1 from \2;/" {{path}}`;

/** Each model reads the file unless it is attached, rewrites it, runs the check and reports. */
export const scriptOf =
  ({ small }: Models): Script =>
  ({ task, turn, model, body }) => {
    const file = Number(task);
    const path = pathOf(file);
    const converted = sourceOf(file, 'after');
    const content = model === small ? converted.replace(LOADS.large.after, LOADS.large.before) : converted;
    const isAttached = JSON.stringify(body).includes('# Attached files');
    const replies = [
      ...(isAttached ? [] : [use('read_file', { path })]),
      use('write_file', { path, content }),
      use('bash', { command: verifyOf(path) }),
    ];
    return replies[turn] ?? { text: `Converted ${path}.` };
  };
