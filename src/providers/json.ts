/**
 * Total accessors for JSON from the wire. Compatible servers omit, null and retype fields freely, so a field of the
 * wrong type reads as an absent one. A schema would reject replies that are usable and already paid for.
 */
export type Json = Record<string, unknown>;

export const isObject = (value: unknown): value is Json =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

export const asObject = (value: unknown): Json => (isObject(value) ? value : {});

export const asObjects = (value: unknown): Json[] => (Array.isArray(value) ? value.filter(isObject) : []);

export const asString = (value: unknown): string => (typeof value === 'string' ? value : '');

/** A finite number that is not negative. */
export const asAmount = (value: unknown): number | undefined =>
  typeof value === 'number' && value >= 0 && Number.isFinite(value) ? value : undefined;

/** `undefined` where the text is not JSON. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

export const isBlank = (value: unknown): boolean => !/\S/.test(asString(value));
