/** The name of one of Sluice's keys. docs/storage.md lists them, and lua/lib/base.lua builds them the same way. */
export const key = (...parts: string[]): string => `sluice:${parts.join(':')}`;
