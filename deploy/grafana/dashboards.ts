import { overview } from './overview.ts';
import { providers } from './providers.ts';
import { results } from './results.ts';

/** By file name. */
export const DASHBOARDS = { 'overview.json': overview, 'providers.json': providers, 'results.json': results };
