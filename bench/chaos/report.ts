import { type Finding, groupBy } from './checks/finding.ts';
import type { InjectedFault } from './injector.ts';

const VIOLATIONS_SHOWN = 8;

export function printFaults(faults: InjectedFault[]): void {
  const kinds = [...groupBy(faults, ({ kind }) => kind)].sort(([, a], [, b]) => b.length - a.length);
  for (const [kind, { length }] of kinds) console.log(`${String(length).padStart(6)}  ${kind}`);
}

/** Prints the findings, and returns whether every check passed. */
export function printFindings(findings: Record<string, Finding>): boolean {
  const width = Math.max(...Object.keys(findings).map(({ length }) => length));
  for (const [name, { summary, violations }] of Object.entries(findings)) {
    console.log(`${violations.length > 0 ? 'FAILED' : '    ok'}  ${name.padEnd(width)}  ${summary}`);
    for (const violation of violations.slice(0, VIOLATIONS_SHOWN)) console.log(`          ${violation}`);
    if (violations.length > VIOLATIONS_SHOWN) console.log(`          and ${violations.length - VIOLATIONS_SHOWN} more`);
  }
  return Object.values(findings).every(({ violations }) => violations.length === 0);
}
