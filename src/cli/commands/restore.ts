import { resolve } from 'node:path';
import type { Command } from 'commander';
import { expandHome } from '../../base/paths.ts';
import { Config } from '../../config/config.ts';
import { globals, withServices } from '../context.ts';
import { report } from '../output.ts';
import { pasteable } from '../pasteable.ts';

async function restore(file: string): Promise<void> {
  const { restoreBackup } = await import('../../gateway/replace-store.ts');
  const backup = resolve(expandHome(file));
  const restored = await restoreBackup(new Config({ profile: globals.profile }), backup, withServices);
  report({ backup, ...restored }, () =>
    [
      `Restored ${backup} to ${restored.store}.`,
      ...(restored.previous ? [`What was there is now in ${restored.previous}.`] : []),
      pasteable('Slots since the backup will look missed. Before you start a gateway, see: errand cron list'),
    ].join('\n'),
  );
}

export function define(command: Command): void {
  command.argument('<file>', 'a file that `errand backup` made, from either database').action(restore);
}
