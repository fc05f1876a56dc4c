import { type Finding, groupBy } from './checks/finding.ts';
import type { Struck } from './havoc.ts';

const BREACHES_SHOWN = 8;

export function printFaults(faults: Struck[]): void {
  const kinds = [...groupBy(faults, ({ kind }) => kind)].sort(([, a], [, b]) => b.length - a.length);
  for (const [kind, { length }] of kinds) console.log(`${String(length).padStart(6)}  ${kind}`);
}

/** Returns whether all of them hold. */
export function printFindings(findings: Record<string, Finding>): boolean {
  const width = Math.max(...Object.keys(findings).map(({ length }) => length));
  for (const [name, { figure, breaches }] of Object.entries(findings)) {
    console.log(`${breaches.length > 0 ? 'BREACH' : '    ok'}  ${name.padEnd(width)}  ${figure}`);
    for (const breach of breaches.slice(0, BREACHES_SHOWN)) console.log(`          ${breach}`);
    if (breaches.length > BREACHES_SHOWN) console.log(`          and ${breaches.length - BREACHES_SHOWN} more`);
  }
  return Object.values(findings).every(({ breaches }) => breaches.length === 0);
}
