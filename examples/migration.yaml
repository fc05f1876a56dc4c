# Converts a JavaScript project to TypeScript, with one job for each file. Run it in the project's checkout:
#
#   sluice run migration.yaml --dry-run
#   sluice run migration.yaml --canary 3
#
# It expects a `typecheck` and a `test` script in package.json.
name: typescript-migration
budget_usd: 50

defaults:
  setup: npm ci
  # Installs once for the whole batch, and gives each job a copy.
  setup_inputs: [package.json, package-lock.json]
  verify: npm run typecheck

for_each:
  files: src/**/*.js
  # Scopes that do not overlap run at once, and anything written outside one is undone.
  scope: ["{{path}}", "{{dir}}/{{stem}}.ts"]
  prompt: |
    Convert {{path}} to strict TypeScript, as {{dir}}/{{stem}}.ts, and delete the old file.
    Keep its behaviour and its exports. Leave import paths as they are: other files are being converted meanwhile.

# Files that pass alone can fail together. Sluice then finds the job at fault and asks it for a fix.
final_verify: npm run typecheck && npm test
