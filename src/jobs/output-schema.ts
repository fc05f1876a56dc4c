import { z } from 'zod';

export const outputSchemaField = z
  .record(z.string(), z.unknown())
  .describe('A JSON Schema of an object. The job succeeds only with data that fits it');
