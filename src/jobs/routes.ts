import type { JobSpec } from './submission.ts';

/** A model at a provider. */
export interface Route {
  provider: string;
  model: string;
}

/** A route's name. A provider's name has no slash, so the first one divides the two. */
export const routeKey = ({ provider, model }: Route): string => `${provider}/${model}`;

/** A job's own route, and then its fallbacks. */
export const routesOf = ({ provider, model, fallback = [] }: JobSpec): [Route, ...Route[]] => [
  { provider, model },
  ...fallback,
];

export const routesIn = (specs: JobSpec[], known: Route[] = []): Route[] => [
  ...new Map([...known, ...specs.flatMap(routesOf)].map((route) => [routeKey(route), route])).values(),
];
