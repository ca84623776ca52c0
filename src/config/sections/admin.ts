import * as z from 'zod';
import { httpUrl, port, text } from '../fields.ts';

export const adminKeys = {
  dashboard: z
    .looseObject({
      port: port.default(9901),
      /** Where a reverse proxy serves the dashboard. It is the only name besides loopback that is answered. */
      public_url: z.preprocess((url) => url || undefined, httpUrl.optional()),
    })
    .prefault({}),
  /** By job name. A signature does not cover the URL, so each job has a secret of its own. */
  webhooks: z.record(z.string(), z.looseObject({ secret: text })).default({}),
};
