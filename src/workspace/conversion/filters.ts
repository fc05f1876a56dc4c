import { findProgram } from '../../process/lookup.ts';
import type { Variables } from '../git/git.ts';
import type { GitConfig } from '../git/git-dir.ts';
import type { RepoConfig } from '../git/repo-config.ts';

export const LFS = 'lfs';

/** A filter driver: the commands that git runs for files with the attribute `filter=NAME`. */
export interface Filter {
  clean?: string;
  smudge?: string;
  process?: string;
  required: boolean;
}

const COMMANDS = ['clean', 'smudge', 'process'] as const;

/** Variables that Sluice sets for its own git. A filter must not inherit them. */
const SLUICE_GIT_VARIABLES =
  'GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE GIT_OBJECT_DIRECTORY GIT_PREFIX GIT_ATTR_NOSYSTEM GIT_CONFIG_GLOBAL GIT_CONFIG_NOSYSTEM';

const PREAMBLE = /eval "\$SLUICE_FILTER_ENV" && cd "\$SLUICE_\w+" \|\| exit; /g;

/**
 * The filters that the user's configuration defines. LFS needs only its program, and is always set to download, because
 * an agent cannot work on a pointer.
 */
export function filtersIn(config: RepoConfig, env: Variables): Map<string, Filter> {
  const filters = new Map<string, Filter>();
  for (const name of config.subsections('filter').filter((name) => name !== LFS)) {
    const [clean, smudge, process] = COMMANDS.map((command) => config.get(`filter.${name}.${command}`) || undefined);
    const required = config.isOn(`filter.${name}.required`);
    if (clean || smudge || process) filters.set(name, { clean, smudge, process, required });
  }
  if (findProgram('git-lfs', env)) filters.set(LFS, { process: 'git-lfs filter-process', required: true });
  return filters;
}

/**
 * Returns the git config that defines `filters`. Git runs a filter in the work tree, where the agent could replace a
 * script such as `./clean.sh`. So each command gets a prefix that changes to a trusted folder and exports the variables
 * from `filterVariables`.
 */
export function filterConfig(filters: Map<string, Filter>): GitConfig {
  const config: GitConfig = {};
  for (const [name, filter] of filters) {
    const folder = name === LFS ? 'SLUICE_LFS_DIR' : 'SLUICE_FILTER_DIR';
    for (const command of COMMANDS.filter((command) => filter[command])) {
      config[`filter.${name}.${command}`] = `eval "$SLUICE_FILTER_ENV" && cd "$${folder}" || exit; ${filter[command]}`;
    }
    config[`filter.${name}.required`] = String(filter.required);
  }
  return config;
}

/** Git stores a file unfiltered if a filter fails and is not required. These variables make that an error. */
export function requireCleanFilters(filters: Map<string, Filter>): Variables {
  const names = [...filters].filter(([, { clean, process }]) => clean || process).map(([name]) => name);
  const settings = names.flatMap((name, i) => [
    [`GIT_CONFIG_KEY_${i}`, `filter.${name}.required`],
    [`GIT_CONFIG_VALUE_${i}`, 'true'],
  ]);
  return { GIT_CONFIG_COUNT: String(names.length), ...(Object.fromEntries(settings) as Variables) };
}

/** Renames the operator's variables, so that Sluice's own git ignores them and only the filters see them. */
export function filterVariables(operator: Variables, folders: { lfs: string; others: string }): Variables {
  const names = Object.keys(operator);
  const exports = names.map((name) => `${name}="$SLUICE_FILTER_${name}"`).join(' ');
  return {
    ...Object.fromEntries(Object.entries(operator).map(([name, value]) => [`SLUICE_FILTER_${name}`, value])),
    SLUICE_FILTER_ENV: `unset ${SLUICE_GIT_VARIABLES} GIT_CONFIG_COUNT; export ${exports}`,
    SLUICE_FILTER_DIR: folders.others,
    SLUICE_LFS_DIR: folders.lfs,
  };
}

/** Removes the prefix that `filterConfig` adds from the commands in a git error. */
export const withoutPreamble = (message: string): string => message.replace(PREAMBLE, '');

/** The error message for a filter that this machine lacks, with its fix. */
export function missingFilterMessage(name: string, path: string): string {
  if (name === LFS) {
    return `${path} is stored in Git LFS, and git-lfs is not on PATH. Install it, as with \`apt install git-lfs\`.`;
  }
  const fix =
    name === 'git-crypt'
      ? 'Run `git-crypt unlock` in a local clone, and use that clone as `repo`.'
      : `Define it there. If the files need no conversion, run \`git config --global filter.${name}.clean cat\`.`;
  return `${path} needs the git filter "${name}", which neither the repository's git config nor the user's defines. ${fix}`;
}
