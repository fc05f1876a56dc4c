import { BadRequestError } from '../../client/client.ts';
import { SetupError } from '../../config/setup-error.ts';

/** The fields whose names in a command are not their own. */
const NAMES: Record<string, string> = { q: '--search', message: 'MESSAGE' };

/** Rewrites the API's errors to name flags instead of fields. */
export function nameFlags(error: unknown): never {
  if (!(error instanceof BadRequestError)) throw error;
  const flagOf = (field: string) => NAMES[field] ?? `--${field.replace('_', '-')}`;
  const lines = error.issues.map(
    ({ path, detail }) => `${flagOf(String(path[0] ?? ''))}: ${detail.replace(/`(forge|remote)`/, '--$1')}`,
  );
  throw new SetupError(lines.join('\n'));
}
