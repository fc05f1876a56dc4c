/**
 * Orders jobs for a slot, and their calls at the gate. A lower rank goes first: higher priority, and then started work
 * before new work. store/lua/lib/jobs/jobs.lua has the same rule.
 */
export const rank = (priority: number, started: boolean): number => -2 * priority + (started ? 0 : 1);
