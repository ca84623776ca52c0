import type { Feature } from '../feature.ts';
import { dashboardAddress } from '../listening.ts';

export const admin: Feature = {
  async start(services) {
    const address = dashboardAddress(services.config);
    const { serveAdmin } = await import('../../api/listener.ts');
    return { name: 'dashboard', ...(await serveAdmin(services, address)) };
  },
};
