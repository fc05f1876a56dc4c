import type { StoreContext } from './context.ts';
import { key } from './keys.ts';

/** Stores the digests of the sign-in codes that are still valid. */
export interface SignInCodes {
  add(digest: string, ttlMs: number): Promise<void>;
  /** Uses up a code, and returns whether it was valid. Only one of any number of callers gets true. */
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
