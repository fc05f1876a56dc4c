import type { StoreContext } from './context.ts';
import { key } from './keys.ts';

/** The sign-in codes that are still good. Only their digests are kept. */
export interface SignInCodes {
  add(digest: string, ttlMs: number): Promise<void>;
  /** Whether it was good. Of any number of callers, only one hears so. */
  spend(digest: string): Promise<boolean>;
}

export function createSignInCodes({ redis }: StoreContext): SignInCodes {
  return {
    async add(digest, ttlMs) {
      await redis.set(key('sign-in', digest), 1, 'PX', ttlMs);
    },
    spend: async (digest) => (await redis.del(key('sign-in', digest))) === 1,
  };
}
