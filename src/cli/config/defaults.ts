import * as z from 'zod';
import { isRecord } from '../../base/text.ts';
import { type Settings, settingsSchema } from '../../config/settings.ts';

type Described = z.core.JSONSchema.JSONSchema;

function respell(value: unknown, described: Described | boolean | undefined): unknown {
  if (typeof described !== 'object') return value;
  if (typeof value === 'number') return described.default ?? value;
  if (!isRecord(value)) return value;
  const { properties, additionalProperties } = described;
  return Object.fromEntries(
    Object.entries(value).map(([key, entry]) => [key, respell(entry, properties?.[key] ?? additionalProperties)]),
  );
}

/**
 * For looking up what the file leaves out. Settings hold a length of time in milliseconds, which the file would take
 * for seconds, so each number that has a default is replaced by that default as a person writes it.
 */
export function withDefaultsAsWritten(settings: Settings): unknown {
  return respell(settings, z.toJSONSchema(settingsSchema, { io: 'input', unrepresentable: 'any' }));
}
