import { isDeeperThan } from '../jobs/limits.ts';

/**
 * Accessors for JSON from the wire, which never throw. Compatible servers omit, null and retype fields freely, so a
 * field of the wrong type reads as absent. A schema would reject replies that are usable and already paid for.
 */
export type Json = Record<string, unknown>;

export const isObject = (value: unknown): value is Json =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

export const asObject = (value: unknown): Json => (isObject(value) ? value : {});

export const asObjects = (value: unknown): Json[] => (Array.isArray(value) ? value.filter(isObject) : []);

export const asString = (value: unknown): string => (typeof value === 'string' ? value : '');

/** A finite number that is not negative. */
const asAmount = (value: unknown): number | undefined =>
  typeof value === 'number' && value >= 0 && Number.isFinite(value) ? value : undefined;

/** No call uses this many tokens, and sums of such counts stay exact. */
const MAX_COUNT = 1e9;

/** No call costs this many dollars. */
const MAX_COST = 1e4;

export function asCost(value: unknown): number | undefined {
  const amount = asAmount(value);
  return amount === undefined || amount > MAX_COST ? undefined : amount;
}

/** A count of tokens. Redis adds only whole numbers, and some gateways report estimates with a fraction. */
export function asCount(value: unknown): number | undefined {
  const amount = asAmount(value);
  return amount === undefined || amount > MAX_COUNT ? undefined : Math.ceil(amount);
}

/** `JSON.parse` takes any depth, but `JSON.stringify` overflows the stack after a few thousand levels. */
export const MAX_DEPTH = 500;

/** `undefined` where the text is not JSON, or is too deep to be written again. */
export function parseJson(text: string): unknown {
  try {
    const value: unknown = JSON.parse(text);
    // Each level takes two characters, so most events of a stream are too short to need the check.
    return text.length > 2 * MAX_DEPTH && isDeeperThan(MAX_DEPTH, value) ? undefined : value;
  } catch {
    return undefined;
  }
}

export const isBlank = (value: unknown): boolean => !/\S/.test(asString(value));

/** Merges objects at every depth. Two with different `type`s are alternatives, so the one from `over` replaces the other. */
export function mergeJson(under: Json, over: Json): Json {
  const merged = Object.entries(over).flatMap(([name, value]): [string, unknown][] => {
    if (value === undefined) return [];
    const old = under[name];
    const isSameKind = isObject(old) && isObject(value) && (value.type ?? old.type) === (old.type ?? value.type);
    return [[name, isSameKind ? mergeJson(old, value) : value]];
  });
  return merged.length === 0 ? under : { ...under, ...Object.fromEntries(merged) };
}
