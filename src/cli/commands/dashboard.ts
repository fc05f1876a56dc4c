import { CODE_MINUTES, type SignInCode } from '../../api/sign-in.ts';
import type { Client } from '../../client/client.ts';
import { pathOf } from '../../client/ids.ts';
import { answer, type JsonOption, note } from '../format/output.ts';

export const LINK_TERMS = `The link signs in one browser, within ${CODE_MINUTES} minutes.`;

/** A browser sends a fragment to no server, so the code reaches no access log on its way. */
export const signInLink = (page: string, { code }: SignInCode): string => `${page}#code=${code}`;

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
  answer(options, { url: link, expires_at: code.expires_at }, link);
  if (!options.json) note(LINK_TERMS);
}
