import { modelVariantsOf } from './model-choice.ts';
import type { JobSpec } from './submission.ts';

/** A model at a provider. */
export interface Route {
  provider: string;
  model: string;
}

/** Returns `provider/model`. */
export const routeKey = ({ provider, model }: Route): string => `${provider}/${model}`;

/** Splits at the first slash, because a model's name may contain slashes and a provider's may not. */
export function parseRouteKey(key: string): Route {
  const [provider = '', ...model] = key.split('/');
  return { provider, model: model.join('/') };
}

/** A job's own route, and then its fallbacks. */
export const routesOf = ({ provider, model, fallback = [] }: JobSpec): [Route, ...Route[]] => [
  { provider, model },
  ...fallback,
];

/** Every route that these jobs may call, for their agents or their reviewers. */
export const routesIn = (specs: JobSpec[], known: Route[] = []): Route[] => [
  ...new Map(
    [...known, ...specs.flatMap(modelVariantsOf).flatMap(routesOf)].map((route) => [routeKey(route), route]),
  ).values(),
];
