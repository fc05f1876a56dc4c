import type { SignInCode } from '../../api/sign-in.ts';
import type { Client } from '../../client/client.ts';
import { isBatchId, pathOf } from '../../client/ids.ts';
import { fetchNextSteps } from '../../client/next-steps/fetch.ts';
import { step, without } from '../../client/next-steps/steps.ts';
import { SetupError } from '../../config/setup-error.ts';
import { printSteps } from '../format/next-steps.ts';
import { type JsonOption, printNote, printResult } from '../format/output.ts';
import { LINK_EXPIRY_NOTE, signInLink } from '../format/sign-in-link.ts';

export interface DashboardOptions extends JsonOption {
  review?: boolean;
}

/** `sluice dashboard [ID]`. */
export async function dashboard(
  client: Client,
  url: string,
  id: string | undefined,
  options: DashboardOptions,
): Promise<void> {
  if (options.review && !(id && isBatchId(id)))
    throw new SetupError('--review takes the id of a batch. `sluice status` lists them.');
  const page = id === undefined ? '/' : pathOf(id).replace(/^\/v1/, '') + (options.review ? '/review' : '');
  // This also refuses an unknown id, before a link to it is printed.
  const steps = id === undefined ? [] : without(await fetchNextSteps(client, id), step.review(id));
  const code = await client<SignInCode>('POST', '/v1/sign-in-codes');
  const link = signInLink(url + page, code);
  printResult(options, { url: link, expires_at: code.expires_at }, link);
  if (!options.json) printNote(`Open it in a browser. ${LINK_EXPIRY_NOTE}`);
  printSteps({ isData: true }, steps);
}
