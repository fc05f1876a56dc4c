import { mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { BUILTIN_TOOLS, runTool } from '../../../src/agents/tools/toolbox.ts';
import { put } from '../../sandbox/support.ts';
import { tempDir } from '../../support/temp.ts';

export function toolCaller(roots) {
  return (name, input, signal = new AbortController().signal) =>
    runTool(BUILTIN_TOOLS, { id: 'call', name, input }, { openWorkspace: async () => roots, signal });
}

/** A workspace with the sandbox's root path, next to a folder that tools must not reach. */
export function workspace(files = {}) {
  const base = tempDir();
  const [root, outside] = [join(base, 'root'), join(base, 'root-outside')];
  mkdirSync(root);
  put(join(outside, 'secret'), 'classified\n');
  for (const [name, content] of Object.entries(files)) put(join(root, name), content);
  const call = toolCaller({ root, shell: { root: '/sluice/workspace' } });
  return {
    root,
    outside,
    call,
    output: async (name, input) => (await call(name, input)).content,
    read: (name, encoding = 'utf8') => readFileSync(join(root, name), encoding),
    link: (name, target) => symlinkSync(target, join(root, name)),
  };
}

export const failure = (pattern) => ({ isError: true, content: expect.stringMatching(pattern) });
