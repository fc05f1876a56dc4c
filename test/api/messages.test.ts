import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';

const DAEMON_FILE = /^(src\/(?!cli|mcp|simulator|api\/examples)|workers\/).*\.(ts|lua)$/;
const HTTP_CALL = /\b(GET|POST|PUT|PATCH|DELETE) \/v1\//;
/** Comments, and what only the API's documentation shows. */
const NOT_A_MESSAGE = /^\s*(\/?\*|\/\/|--)|\.describe\(|description\b/;

test('no error or waiting reason names an HTTP call, because the dashboard, the CLI and MCP show them too', () => {
  const files = ['src', 'workers']
    .flatMap((folder) => readdirSync(folder, { recursive: true, encoding: 'utf8' }).map((name) => `${folder}/${name}`))
    .filter((file) => DAEMON_FILE.test(file));
  expect(files).toContain('src/gate/denial.ts');
  const lines = files.flatMap((file) => readFileSync(file, 'utf8').split('\n'));
  expect(lines.filter((line) => HTTP_CALL.test(line) && !NOT_A_MESSAGE.test(line))).toEqual([]);
});
