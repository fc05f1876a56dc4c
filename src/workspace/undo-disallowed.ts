// Undoes what a job may not change: files outside its scope, and submodules.
import { isAttributesFile } from './conversion/attributes.ts';
import { enforceScope } from './files/enforce-scope.ts';
import { unstaged } from './files/git-state.ts';
import type { SavedState } from './format.ts';
import { GITMODULES } from './submodules/gitmodules.ts';
import type { WorkingState } from './working-state.ts';

/** The list is only used in an error message. */
const MAX_SUBMODULE_EDITS = 20;

/** Looks at every file, and undoes the changes that must not be saved. */
export async function undoDisallowed(
  state: WorkingState,
  allows: (path: string) => boolean,
  hasScope: boolean,
): Promise<{ saved: SavedState; undone: string[] }> {
  const inSubmodules = await undoSubmoduleChanges(state, allows);
  // A submodule cannot be moved or removed, so a `.gitmodules` that says otherwise would break the repository.
  const breaksGitmodules =
    !state.conflicts.includes(GITMODULES) && (await state.submodules?.areAllDeclared()) === false;
  if (breaksGitmodules) recordSubmoduleEdits(state, [GITMODULES].filter(allows));
  const { saved, undone } =
    hasScope || breaksGitmodules
      ? await undoScopeViolations(state, (path) => allows(path) && !(breaksGitmodules && path === GITMODULES))
      : { saved: await state.capture(state.maxBytes), undone: [] };
  const converted = (await state.checkout.reconvert(saved)) ? await state.capture(state.maxBytes) : saved;
  return { saved: converted, undone: [...undone, ...inSubmodules] };
}

/**
 * A new filter changes how a file is stored, so `.gitattributes` edits are undone if they affect an out-of-scope
 * file.
 */
async function undoScopeViolations(
  state: WorkingState,
  allows: (path: string) => boolean,
): Promise<{ saved: SavedState; undone: Iterable<string> }> {
  const first = await undoOutside(state, allows);
  const refiltered = await state.source.converter.refiltered(first.saved.start, first.saved.tree);
  if (refiltered.every(({ path }) => allows(path))) return first;
  const { saved, undone } = await undoOutside(state, (path) => allows(path) && !isAttributesFile(path));
  return { saved, undone: new Set([...first.undone, ...undone]) };
}

async function undoOutside(
  state: WorkingState,
  allows: (path: string) => boolean,
): Promise<{ saved: SavedState; undone: Iterable<string> }> {
  let git = await state.agentGit.read((path) => !allows(path));
  const scope = {
    start: state.checkout.start.commit,
    setupChanges: state.setupChanges,
    tracked: state.tracked(git),
    allows,
    maxFileBytes: state.maxBytes,
  };
  const { files, setupChanges, undone } = await enforceScope(state.source.objects, state.checkout, scope);
  state.setupChanges = setupChanges;
  if (git && undone.size > 0) {
    git = unstaged(git, (path) => undone.has(path));
    await state.agentGit.writeIfChanged(git);
  }
  return { saved: state.stateOf(files, git), undone };
}

async function undoSubmoduleChanges(state: WorkingState, inScope: (path: string) => boolean): Promise<string[]> {
  if (!state.submodules) return [];
  const moved = await state.submodules.undoMoves();
  const edited = await state.submodules.undoChanges();
  const unstagedPaths = await unstageSubmodules(state, new Set([...state.submodules.paths, ...moved]), inScope);
  const undone = [...moved, ...edited, ...unstagedPaths];
  recordSubmoduleEdits(state, undone.filter(inScope));
  return undone;
}

/** The landing reports these paths, so that a job with no other work does not succeed. */
function recordSubmoduleEdits(state: WorkingState, paths: string[]): void {
  const edits = new Set([...(state.submoduleEdits ?? []), ...paths]);
  if (edits.size > 0) state.submoduleEdits = [...edits].slice(0, MAX_SUBMODULE_EDITS);
}

/** The index needs its own check, because a submodule can be staged as changed or removed while no file differs. */
async function unstageSubmodules(
  state: WorkingState,
  submodules: Set<string>,
  inScope: (path: string) => boolean,
): Promise<string[]> {
  const git = submodules.size > 0 ? await state.agentGit.read((path) => !inScope(path)) : null;
  const staged = new Set(git?.staged.map(({ path }) => path).filter((path) => submodules.has(path)));
  if (git && staged.size > 0) await state.agentGit.writeIfChanged(unstaged(git, (path) => staged.has(path)));
  return [...staged];
}
