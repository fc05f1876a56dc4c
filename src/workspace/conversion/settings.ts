import { readFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { ignoring } from '../files/disk.ts';
import type { GitConfig } from '../git/git-dir.ts';
import type { Remote } from '../git/remote.ts';
import { type Filter, filtersIn } from './filters.ts';

/** The settings that control conversion, apart from the commit's `.gitattributes` files. */
export interface ConversionSettings {
  /** The user's settings for line endings, and the path of their global attributes file. */
  config: GitConfig;
  /** The content of the repository's `info/attributes`. */
  attributes: string;
  globalAttributes: string;
  filters: Map<string, Filter>;
}

export const NO_SETTINGS: ConversionSettings = { config: {}, attributes: '', globalAttributes: '', filters: new Map() };

export async function conversionSettingsOf(remote: Remote): Promise<ConversionSettings> {
  const userConfig = await remote.config();
  const { HOME = '/', XDG_CONFIG_HOME = join(HOME, '.config') } = remote.variables;
  const configured = userConfig.get('core.attributesfile')?.replace(/^~(?=\/)/, () => HOME);
  const globalPath = resolve(remote.isLocal ? remote.repo : '/', configured ?? join(XDG_CONFIG_HOME, 'git/attributes'));
  const [attributes, globalAttributes] = await Promise.all([
    userConfig.gitDir ? readIfPresent(join(userConfig.gitDir, 'info/attributes')) : '',
    readIfPresent(globalPath),
  ]);
  const config = {
    'core.autocrlf': userConfig.isOn('core.autocrlf') ? userConfig.get('core.autocrlf') : undefined,
    'core.eol': userConfig.get('core.eol'),
    'core.attributesFile': globalAttributes ? globalPath : undefined,
  };
  return { config, attributes, globalAttributes, filters: filtersIn(userConfig, remote.variables) };
}

/** Whether these settings can convert a file of a commit that has no `.gitattributes`. */
export const convertsWithoutGitattributes = ({ config, attributes, globalAttributes }: ConversionSettings): boolean =>
  Boolean(config['core.autocrlf'] || attributes || globalAttributes);

async function readIfPresent(path: string): Promise<string> {
  return (await readFile(path, 'utf8').catch(ignoring('ENOENT', 'ENOTDIR', 'EISDIR', 'EACCES'))) ?? '';
}
