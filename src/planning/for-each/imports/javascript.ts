import { type ParserPlugin, parse } from '@babel/parser';
import { JavaScriptResolver } from './javascript-resolver.ts';
import type { Language } from './language.ts';

/** The fields of Babel's nodes that can hold a module's name. */
interface SyntaxNode {
  type?: string;
  name?: string;
  value?: unknown;
  source?: SyntaxNode | null;
  argument?: SyntaxNode;
  expression?: SyntaxNode;
  callee?: SyntaxNode;
  arguments?: SyntaxNode[];
  quasis?: { value: { cooked?: string } }[];
}

export const javascript: Language = {
  files: /\.([cm]?[jt]s|[jt]sx)$/,
  async prepare(files) {
    const resolver = await JavaScriptResolver.create(files);
    return (path, text) => {
      const program = parseProgram(path, text, () => files.unread.add(path));
      return specifiersIn(program).flatMap((specifier) => resolver.resolve(path, specifier) ?? []);
    };
  },
};

/** After a syntax error that Babel cannot recover from, parses the statements before it, where imports usually are. */
function parseProgram(path: string, text: string, onError?: () => void): SyntaxNode {
  const plugins: ParserPlugin[] = [
    /\.[cm]?tsx?$/.test(path) ? 'typescript' : 'flow',
    'decorators',
    'decoratorAutoAccessors',
    'deprecatedImportAssert',
  ];
  // In a .ts file, `<T>x` is a cast.
  if (!/\.[cm]?ts$/.test(path)) plugins.push('jsx');
  try {
    return parse(text, {
      sourceType: 'module',
      plugins,
      errorRecovery: true,
      createImportExpressions: true,
      attachComment: false,
    }).program;
  } catch (error) {
    if (!onError) return {};
    onError();
    const { pos = 0 } = error as { pos?: number };
    const lastStatement = [...text.slice(0, pos + 1).matchAll(/^[a-z@]/gm)].at(-1);
    return parseProgram(path, text.slice(0, lastStatement?.index ?? 0));
  }
}

function specifiersIn(program: SyntaxNode): string[] {
  const specifiers: string[] = [];
  const pending = [program];
  for (let node = pending.pop(); node; node = pending.pop()) {
    const literal = moduleNameIn(node);
    const specifier = literal?.quasis?.length === 1 ? literal.quasis[0]?.value.cooked : literal?.value;
    if (typeof specifier === 'string') specifiers.push(specifier);
    for (const child of Object.values(node).flat() as (SyntaxNode | null | undefined)[])
      if (child?.type) pending.push(child);
  }
  return specifiers;
}

function moduleNameIn(node: SyntaxNode): SyntaxNode | null | undefined {
  switch (node.type) {
    case 'CallExpression':
      return node.callee?.name === 'require' ? node.arguments?.[0] : undefined;
    case 'TSExternalModuleReference':
      return node.expression;
    case 'TSImportType':
      return node.argument;
    default:
      // Only `import`, `import()` and `export … from` have a source.
      return node.source;
  }
}
