import { isRule } from './drawn-table.ts';
import { checkJobCount } from './limits.ts';
import type { Warn } from './parse-error.ts';
import { type Scalar, type SourceNode, textNode } from './source-node.ts';

/** Lines that are probably not prompts by themselves. Each kind is reported once. */
const DOUBTS: { applies: (line: string, previous: string) => boolean; warning: string }[] = [
  {
    applies: (line) => /^\s*(#+|\/\/) /.test(line),
    warning: 'Plain text has no comments, so this line is a prompt too',
  },
  {
    applies: (line, previous) => previous.trim() !== '' && indentOf(line) > indentOf(previous) + 1,
    warning: 'This indented line is a prompt by itself. For a prompt of several lines, use YAML',
  },
  {
    applies: (line) => /:\s*$/.test(line),
    warning: 'This line ends with a colon, but is a prompt by itself. For a prompt of several lines, use YAML',
  },
];

const indentOf = (line: string): number => (/^\s*/.exec(line)?.[0] ?? '').replaceAll('\t', '  ').length;

/** Reads a prompt from each line, except blank lines, rules such as `---`, and code fences. */
export function readPrompts(text: string, warn: Warn): SourceNode[] {
  const lines = text.split('\n');
  const items: Scalar[] = [];
  for (const [index, line] of lines.entries()) {
    if (!/[^\s\p{Cf}]/u.test(line) || isRule(line) || /^```\w*\s*$/.test(line)) continue;
    checkJobCount(items.push(textNode(index + 1, line.trim())));
  }
  for (const { applies, warning } of DOUBTS) {
    const doubtful = items.find(({ line }) => applies(lines[line - 1] ?? '', lines[line - 2] ?? ''));
    if (doubtful) warn(doubtful.line, warning);
  }
  return [{ kind: 'list', line: 1, items }];
}
