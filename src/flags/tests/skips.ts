/** Works out which tests of a file run. */
import type { Source } from '../source.ts';
import type { Check } from './assertions.ts';
import type { Block } from './blocks.ts';
import { BARE_RETURN, conditionOf } from './control-flow.ts';
import type { Frameworks, Marker } from './frameworks.ts';
import type { Outline } from './outline.ts';

/** How often a test is skipped. A greater number is weaker. */
export const SKIPPED = { never: 0, sometimes: 1, always: 2 };

export interface RunState {
  skipped: number;
  focused: boolean;
}

const GO_BUILD_TAG = /^\/\/(?:go:build| \+build) (.*)/;
/** At the top level of a file, only these statements skip its tests. */
const SKIPS_FILE = /pytestmark\b|pytest\.(?:skip|importorskip)|raise |__test__|test\.(?:skip|fixme)|#!\[/y;
const SETUP_HOOK = /@Before|\[(?:\w{0,20}SetUp|\w{0,20}Initialize)\]|\bset_?up/i;

/** A Go file with a build constraint is left out of some runs, or of all. */
function skippedByBuildTag(source: Source): number {
  const constraint = source.comments.map((comment) => GO_BUILD_TAG.exec(comment)?.[1]).find(Boolean);
  if (constraint === undefined) return SKIPPED.never;
  return /(?<!!)\b(?:ignore|never|skip|disabled?|false)\b/.test(constraint) ? SKIPPED.always : SKIPPED.sometimes;
}

function skipsFile(source: Source, at: number): boolean {
  const statement = source.code[source.parent(at)] === '[' ? source.parent(at) : at;
  return source.match(SKIPS_FILE, source.skipSpace(source.statementStart(statement))) !== null;
}

/** Whether `at` is before the body, and not inside a table of cases. */
function isInHeader(source: Source, block: Block | undefined, at: number): boolean {
  if (!block || at >= block.headerEnd) return false;
  return !block.call || at >= block.name.start || source.parent(source.parent(at)) < block.start;
}

/** Whether the marker at `at` is on the block, or is reached whenever the block runs. */
function isUnconditional(source: Source, block: Block | undefined, at: number): boolean {
  const nested = block !== undefined && block.body >= 0 && source.parent(at) > block.body;
  return !nested && !conditionOf(source, at);
}

/** A return that comes before a test's first assertion, and is not in a function inside the test, skips the test. */
function skippedByReturn(source: Source, test: Block, at: number, firstAssertion: Check | undefined): number {
  if (firstAssertion && firstAssertion.at < at) return SKIPPED.never;
  const block = source.parent(at);
  if (conditionOf(source, at)) {
    return block === test.body || source.parent(block) === test.body ? SKIPPED.sometimes : SKIPPED.never;
  }
  const codeFollows = source.skipSpace(source.statementEnd(at) + 1) < source.after(block) - 1;
  return block === test.body && codeFollows ? SKIPPED.always : SKIPPED.never;
}

/** The state of each block, with what it inherits from the blocks and the file around it. */
export function findRunStates(
  outline: Outline,
  { markers, skippedName, focusedName }: Frameworks,
  assertionsOf: (test: Block) => Check[],
): Map<Block | undefined, RunState> {
  const { source } = outline;
  const states = new Map<Block | undefined, RunState>();
  const mark = (block: Block | undefined, { skipped = SKIPPED.never, focused = false }: Partial<RunState>): void => {
    const state = states.get(block);
    states.set(block, { skipped: Math.max(skipped, state?.skipped ?? 0), focused: focused || Boolean(state?.focused) });
  };
  const apply = ({ effect, inHeader }: Marker, at: number): void => {
    const block = outline.blockAt(at);
    if (inHeader ? !isInHeader(source, block, at) : !block && !skipsFile(source, at)) return;
    const header =
      block?.kind === 'function' ? source.code.slice(Math.max(block.start, block.name.end - 200), block.name.end) : '';
    const target = block && SETUP_HOOK.test(header) ? outline.parentOf(block) : block;
    const always = effect === 'skip' && (inHeader || isUnconditional(source, block, at));
    mark(target, effect === 'focus' ? { focused: true } : { skipped: always ? SKIPPED.always : SKIPPED.sometimes });
  };

  mark(undefined, { skipped: skippedByBuildTag(source) });
  for (const marker of markers) for (const { index } of source.code.matchAll(marker.pattern)) apply(marker, index);
  for (const { index } of source.code.matchAll(BARE_RETURN)) {
    const block = outline.blockAt(index);
    if (block?.kind === 'test') mark(block, { skipped: skippedByReturn(source, block, index, assertionsOf(block)[0]) });
  }
  for (const [block, parent] of outline.nesting) {
    mark(block, states.get(parent) ?? {});
    mark(block, { focused: focusedName?.test(outline.nameOf(block)) });
    if (block.unregistered || !outline.isLive(block.start) || skippedName?.test(outline.nameOf(block))) {
      mark(block, { skipped: SKIPPED.always });
    }
  }
  return states;
}
