import { isAbsolute, posix, relative } from 'node:path';
import { isWithin } from '../../../client/checkout.ts';
import { SetupError } from '../../../config/setup-error.ts';
import { escapeGlob } from '../../../jobs/scope/pattern.ts';

/** Builds the `for_each` template for `--each GLOB --prompt TEXT`. A glob that ends in a slash matches folders. */
export function buildTemplate(
  glob: string,
  prompt: string,
  repo: string,
  cwd: string,
): { prompt: string } & ({ files: string } | { directories: string }) {
  const isLocal = isAbsolute(repo);
  const here = isLocal && isWithin(repo, cwd) ? relative(repo, cwd) : '';
  const pattern =
    isLocal && isAbsolute(glob) ? relative(repo, glob) : posix.join(escapeGlob(here), glob).replace(/\/$/, '');
  if (/^(\.\.(\/|$)|\/)/.test(pattern)) {
    throw new SetupError(
      `--each ${glob} is outside ${repo}. Give a glob inside it, or name another repository with --repo.`,
    );
  }
  // Without a placeholder, every job would get the same prompt.
  const fullPrompt = /\{\{\s*(paths?|dir|stem)\s*\}\}/.test(prompt) ? prompt : `${prompt}\n\nWork on {{path}}.`;
  return glob.endsWith('/') ? { directories: pattern, prompt: fullPrompt } : { files: pattern, prompt: fullPrompt };
}
