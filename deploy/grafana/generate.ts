import { writeFileSync } from 'node:fs';
import { DASHBOARDS } from './dashboards.ts';

for (const [name, dashboard] of Object.entries(DASHBOARDS))
  writeFileSync(new URL(`dashboards/${name}`, import.meta.url), `${JSON.stringify(dashboard, null, 2)}\n`);
