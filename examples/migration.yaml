# Converts a JavaScript project to TypeScript, with one job for each file. Run it in the project's checkout:
#
#   sluice run migration.yaml --dry-run
#   sluice run migration.yaml --canary 3
#   sluice failures BATCH                       # then correct this file
#   sluice run migration.yaml --update BATCH --no-canary
#
# It expects a strict `typecheck` script and a `test` script in package.json.
name: typescript-migration
budget_usd: 50

defaults:
  setup: npm ci
  # Installs once for the whole batch, and gives each job a copy.
  setup_inputs: [package.json, package-lock.json]
  verify: npm run typecheck
  # Work that passes by silencing the compiler or weakening a test goes back to the agent.
  reject_flags: [suppressions_added, tests_weakened]

for_each:
  files: src/**/*.js
  # A file waits for those that it imports, so it sees their types.
  order: imports
  # Scopes that do not overlap run at once, and anything written outside one is undone.
  scope: ["{{path}}", "{{dir}}/{{stem}}.ts"]
  # A file that passes `verify` after this lands with no model call. Otherwise the agent gets the compiler's errors.
  transform: mv {{path}} {{dir}}/{{stem}}.ts
  # Saves the turn that would read the file.
  attach: ["{{dir}}/{{stem}}.ts"]
  # The text that all jobs share comes first, so that it is cached across them. Put your whole style guide here.
  instructions: |
    We are converting this project to strict TypeScript, one file at a time.
    Keep each file's behaviour and its exports, and leave import paths as they are.
    Prefer `unknown` to `any`, and an existing type to a new one.
  prompt: The ending of {{paths}} has been changed to .ts. Add the types that it needs.
  # A job whose work fails tries again with more effort. An entry can also name a larger `model`.
  escalate: [{ effort: high }]

# Files that pass alone can fail together. Sluice then finds the job at fault and asks it for a fix.
final_verify: npm run typecheck && npm test
