import { CODE_MINUTES, type SignInCode } from '../../api/sign-in.ts';

export const LINK_EXPIRY_NOTE = `The link works once, and expires in ${CODE_MINUTES} minutes.`;

/** The code goes in the URL fragment, which browsers do not send, so it never appears in an access log. */
export const signInLink = (page: string, { code }: SignInCode): string => `${page}#code=${code}`;
