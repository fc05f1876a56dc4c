import { type Step, step } from '../../client/next-steps/steps.ts';
import { MAIN } from '../../config/package.ts';
import { findProgram } from '../../process/lookup.ts';
import { type JsonOption, print, printNote } from './output.ts';

/** Each command comes last on its line and is never truncated, so that it can be copied. */
export function describeSteps(steps: Step[]): string[] {
  const width = Math.max(...steps.map(({ label }) => label.length));
  return ['Next:', ...steps.map(({ label, command }) => `  ${label.padEnd(width)}  ${command}`)];
}

/** `npm start` and `npm run demo` need no `sluice` on the PATH, but the steps that they suggest do. */
export const toDefineCommand = (): Step[] => (findProgram('sluice', process.env) ? [] : [step.alias(MAIN)]);

/** Ends a command's output with its next steps. They go to stderr if stdout is JSON or other data. */
export function printSteps({ json, isData }: JsonOption & { isData?: boolean }, steps: Step[]): void {
  if (steps.length > 0) (json || isData ? printNote : print)(['', ...describeSteps(steps)].join('\n'));
}
