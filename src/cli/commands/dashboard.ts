import type { SignInCode } from '../../api/sign-in.ts';
import type { Client } from '../../client/client.ts';
import { pathOf } from '../../client/ids.ts';
import { type JsonOption, printNote, printResult } from '../format/output.ts';
import { LINK_EXPIRY_NOTE, signInLink } from '../format/sign-in-link.ts';

/** `sluice dashboard [ID]`. */
export async function dashboard(
  client: Client,
  url: string,
  id: string | undefined,
  options: JsonOption,
): Promise<void> {
  const page = id === undefined ? '/' : pathOf(id).replace(/^\/v1/, '');
  const code = await client<SignInCode>('POST', '/v1/sign-in-codes');
  const link = signInLink(url + page, code);
  printResult(options, { url: link, expires_at: code.expires_at }, link);
  if (!options.json) printNote(LINK_EXPIRY_NOTE);
}
