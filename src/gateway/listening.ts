import type { Config } from '../config/config.ts';
import { port, text } from '../config/fields.ts';
import { a2aBlock } from '../config/sections/a2a-server.ts';

export function dashboardAddress(config: Config): { host: string; port: number } {
  return {
    host: config.variable('ERRAND_DASHBOARD_HOST', text) ?? '127.0.0.1',
    port: config.variable('ERRAND_DASHBOARD_PORT', port) ?? config.settings.dashboard.port,
  };
}

export function a2aIsOn(config: Config): boolean {
  return config.platform('a2a', a2aBlock).enabled === true || config.variable('A2A_PORT', port) !== undefined;
}
