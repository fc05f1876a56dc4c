import type { Range, Source } from '../source.ts';
import { type Block, findBlocks } from './blocks.ts';
import { findDeadCode } from './control-flow.ts';
import type { Frameworks } from './frameworks.ts';

const IMPORT = /^[ \t]*(?:import|from|using(?! ?\(| var)|use|package) [^;\n]*|\brequire\(" *"\)/gm;

/** The parts of `0..length` that none of `ranges` covers. */
export function gapsBetween(ranges: Range[], length: number): Range[] {
  let covered = 0;
  return [...ranges, { start: length, end: length }]
    .toSorted((a, b) => a.start - b.start)
    .flatMap(({ start, end }) => {
      const gap = { start: covered, end: start };
      covered = Math.max(covered, end);
      return gap.start < gap.end ? gap : [];
    });
}

/** The blocks of a test file, and which of them each offset is in. */
export class Outline {
  readonly source: Source;
  readonly tests: Block[];
  readonly functions: Block[];
  /** The ranges that are not test code: imports, and the product's code in a file that has both. */
  readonly excluded: Range[];
  readonly #blocks: Block[];
  /** For each offset, the index of the innermost block around it, or -1. */
  readonly #innermost: Int32Array;
  readonly #parents = new Map<Block, Block | undefined>();
  readonly #live: Uint8Array;

  /** Returns nothing for a file that has no test code. */
  static of(source: Source, frameworks: Frameworks, inTestPath: boolean): Outline | undefined {
    const blocks = findBlocks(source, frameworks, inTestPath);
    return inTestPath || blocks.some(({ kind }) => kind === 'test')
      ? new Outline(source, blocks, inTestPath)
      : undefined;
  }

  private constructor(source: Source, blocks: Block[], inTestPath: boolean) {
    const { length } = source.code;
    this.source = source;
    this.tests = blocks.filter(({ kind }) => kind === 'test');

    this.functions = blocks.filter(({ kind }) => kind === 'function');
    this.#blocks = blocks;
    this.#innermost = new Int32Array(length);
    const open: number[] = [];
    const testCode: Block[] = [];
    const openBlock = (depth: number): Block | undefined => blocks[open.at(depth) ?? -1];
    let filled = 0;
    const fillTo = (end: number): void => {
      this.#innermost.fill(open.at(-1) ?? -1, filled, end);
      filled = Math.max(filled, end);
    };
    const closeUpTo = (at: number): void => {
      for (let top = openBlock(-1); top && top.end <= at; open.pop(), top = openBlock(-1)) fillTo(top.end);
      fillTo(at);
    };
    for (const [index, block] of blocks.entries()) {
      closeUpTo(block.start);
      this.#parents.set(block, openBlock(-1));
      if (block.kind === 'test') testCode.push(openBlock(0) ?? block);
      open.push(index);
    }
    closeUpTo(length);

    const imports = Array.from(source.code.matchAll(IMPORT), ({ 0: line, index }) => ({
      start: index,
      end: index + line.length,
    }));
    this.excluded = [...imports, ...(inTestPath ? [] : gapsBetween(testCode, length))];
    this.#live = new Uint8Array(length);
    for (const { start, end } of gapsBetween([...this.excluded, ...findDeadCode(source)], length)) {
      this.#live.fill(1, start, end);
    }
  }

  /** Every block with the block around it. Outer blocks come first. */
  get nesting(): Iterable<[Block, Block | undefined]> {
    return this.#parents;
  }

  blockAt(at: number): Block | undefined {
    return this.#blocks[this.#innermost[at] ?? -1];
  }

  parentOf(block: Block): Block | undefined {
    return this.#parents.get(block);
  }

  /** The name as written. Only the start of a very long one is kept. */
  nameOf({ name: { start, end } }: Block): string {
    return this.source.textIn({ start, end: Math.min(end, start + 300) });
  }

  /** Whether `at` is in test code that can run and fail. */
  isLive(at: number): boolean {
    return this.#live[at] === 1;
  }
}
