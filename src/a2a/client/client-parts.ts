import type { Models } from '../../agent/models/models.ts';
import type { RunParts } from '../../runs/parts.ts';

export interface ClientParts extends RunParts {
  models: Models;
}
