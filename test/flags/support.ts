import { findFlags } from '../../src/flags/flags.ts';

/** The flags of one kind, as `path: detail`, for a change between two trees that map paths to text. */
export function flagsBetween(kind, before, after) {
  const paths = [...new Set([...Object.keys(before), ...Object.keys(after)])];
  return findFlags(paths.map((path) => ({ path, before: before[path], after: after[path] })))
    .filter((flag) => flag.kind === kind)
    .map(({ path, detail }) => `${path}: ${detail}`);
}

/** Replaces text that must be there, so that a mistyped row cannot pass by changing nothing. */
export function edit(text, from, to) {
  if (!text.includes(from)) throw new Error(`The sample has no ${from}`);
  return text.replace(from, () => to);
}
