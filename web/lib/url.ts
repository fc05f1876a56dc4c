import { useSearchParams } from 'wouter';

export type Params = Record<string, string | number | undefined>;

/** Appends a query string of the parameters that have a value. */
export function withParams(path: string, params: Params): string {
  const query = new URLSearchParams(
    Object.entries(params).flatMap(([name, value]) => (value ? [[name, `${value}`]] : [])),
  );
  return query.size > 0 ? `${path}?${query.toString()}` : path;
}

/** Tabs, filters and pages are kept in the URL, so that a link shows what its sender saw. */
export function useParam(name: string): string | undefined {
  return useSearchParams()[0].get(name) || undefined;
}

export function useChoice<Choice extends string>(name: string, choices: readonly Choice[]): Choice | undefined {
  const given = useParam(name);
  return choices.find((choice) => choice === given);
}

/**
 * Builds the current URL with some parameters changed. The cursor is dropped, as it is valid only for the old filters.
 */
export function useUrlWith(): (changes: Params) => string {
  const [params] = useSearchParams();
  return (changes) => withParams(location.pathname, { ...Object.fromEntries(params), cursor: undefined, ...changes });
}
