import type { Batch } from '../../api/types.ts';

export const reviewUrl = ({ id }: Batch): string => `/batches/${id}/review`;
export const failuresUrl = ({ id }: Batch): string => `/batches/${id}?tab=failures`;
export const correctionUrl = (batch: Batch): string => `${failuresUrl(batch)}&edit=prompt`;
export const publishUrl = ({ id }: Batch): string => `/batches/${id}?tab=publish`;
