import { rmSync } from 'node:fs';
import { text as readAll } from 'node:stream/consumers';
import { Argument, type Command, Option } from 'commander';
import { relativeTime } from '../../base/duration.ts';
import { InputError } from '../../base/errors.ts';
import { writeAtomic } from '../../base/write-atomic.ts';
import { Config } from '../../config/config.ts';
import { type Home, homeFolder, resolveHome } from '../../config/home.ts';
import { type Presence, runningGateway } from '../../gateway/presence.ts';
import { EXIT, globals } from '../context.ts';
import type { Channel } from '../gateway/interview.ts';
import { startInBackground, stopGateways } from '../gateway/process.ts';
import { installedService, type Service, serviceFor } from '../gateway/service.ts';
import type { SetupAnswers } from '../gateway/setup.ts';
import { report, table } from '../output.ts';
import { pasteable } from '../pasteable.ts';

const FLAGS_OF: Record<Channel, string[]> = {
  a2a: ['peer', 'rotate', 'port', 'host', 'publicUrl'],
  telegram: ['token', 'allow', 'homeChannel', 'baseUrl'],
};

const chosenHome = (): Home => resolveHome({ profile: globals.profile });

function reportPresence(home: Home, gateway: Presence | undefined, logs?: string): void {
  const value = {
    running: gateway !== undefined,
    pid: gateway?.pid ?? null,
    started_at: gateway ? new Date(gateway.startedAt).toISOString() : null,
    listeners: gateway?.listeners ?? [],
    service: installedService(home)?.file ?? null,
  };
  report(value, () => {
    if (!gateway) return pasteable('No gateway is running. Start one: errand gateway start');
    const rows = [...gateway.listeners.map(({ name, url }) => [name, url ?? 'on']), ...(logs ? [['log', logs]] : [])];
    return `The gateway is running (pid ${gateway.pid}, started ${relativeTime(gateway.startedAt, Date.now())}).\n${table(rows)}`;
  });
  if (!gateway) process.exitCode = EXIT.failed;
}

async function start({ again }: { again: boolean }): Promise<void> {
  // Read first, so that a broken config does not cost a working gateway.
  const { home } = new Config({ profile: globals.profile });
  if (again) await stopGateways(home);
  const running = runningGateway(home);
  if (running) return reportPresence(home, running);
  const started = await startInBackground(home);
  reportPresence(home, started, started.logs);
}

async function stop(): Promise<void> {
  const stopped = await stopGateways(chosenHome());
  report({ stopped }, () =>
    stopped[0] ? `Stopped the gateway (pid ${stopped.join(', ')}).` : 'No gateway is running.',
  );
}

function install({ manager, dryRun }: { manager?: Service['manager']; dryRun?: boolean }): void {
  const home = chosenHome();
  const service = serviceFor(home, manager);
  const definition = service.definition();
  if (!dryRun) {
    homeFolder(home, 'logs');
    writeAtomic(service.file, definition);
  }
  const installed = [
    `Wrote ${service.file}`,
    `The service reads its keys from ${home.path}/.env, not from your shell.`,
    pasteable(`Start it now and at each login: errand gateway ${runningGateway(home) ? 'restart' : 'start'}`),
    ...(service.manager === 'systemd' ? ['Keep it running while you are logged out: loginctl enable-linger'] : []),
  ];
  report({ manager: service.manager, file: service.file, written: !dryRun, definition }, () =>
    dryRun ? definition.trimEnd() : installed.join('\n'),
  );
}

async function uninstall(): Promise<void> {
  const service = installedService(chosenHome());
  await service?.disable();
  if (service) rmSync(service.file);
  report({ removed: service?.file ?? null }, () => (service ? `Removed ${service.file}` : 'No service is installed.'));
}

async function setup(named: Channel | undefined, flags: SetupAnswers): Promise<void> {
  const config = new Config({ profile: globals.profile });
  const implied = (['a2a', 'telegram'] as const).filter((channel) => FLAGS_OF[channel].some((flag) => flag in flags));
  const wanted = [...new Set([...(named ? [named] : []), ...implied])];
  if (wanted.length > 1)
    throw new InputError('Those flags are for both A2A and Telegram', { fix: 'Set up one at a time.' });
  const asks = implied.length === 0 && process.stdin.isTTY && process.stdout.isTTY && !globals.json;
  const interview = asks ? await import('../gateway/interview.ts') : undefined;
  const channel = wanted[0] ?? (await interview?.chooseChannel());
  if (!channel) {
    throw new InputError('Say what to set up', {
      fix: 'errand gateway setup a2a --peer NAME, or errand gateway setup telegram --token TOKEN --allow USER_ID',
    });
  }
  if (flags.token === '-') flags.token = await readAll(process.stdin);
  const { setUpA2a, setUpTelegram } = await import('../gateway/setup.ts');
  const { value, lines } =
    channel === 'a2a'
      ? setUpA2a(config, (await interview?.askAboutA2a()) ?? flags)
      : await setUpTelegram(config, (await interview?.askAboutTelegram(config)) ?? flags);
  const next = runningGateway(config.home) ? 'errand gateway restart' : 'errand gateway';
  report({ ...value, next }, () => pasteable([...lines, `It takes effect with: ${next}`].join('\n')));
}

export function define(gateway: Command): void {
  gateway
    .command('run', { isDefault: true })
    .description('run in the foreground')
    .action(async () => (await import('../gateway/run.ts')).runInForeground());
  gateway
    .command('setup')
    .description('switch on A2A or Telegram; with no flags, it asks')
    .addArgument(new Argument('[channel]').choices(Object.keys(FLAGS_OF)))
    .option('--peer <name>', 'A2A: mint a token for this caller')
    .option('--rotate', "A2A: replace that caller's token")
    .option('--port <port>', 'A2A: the port, 9900 by default')
    .option('--host <address>', 'A2A: the address to listen on, 127.0.0.1 by default')
    .option('--public-url <url>', 'A2A: the address that the Agent Card gives')
    .option('--token <token>', "Telegram: the bot's token; - reads it from stdin")
    .option('--allow <ids>', 'Telegram: add these user ids to the allow-list')
    .option('--home-channel <chat[:topic]>', 'Telegram: where reports go')
    .option('--base-url <url>', 'Telegram: a Bot API server of your own')
    .action(setup);
  gateway
    .command('start')
    .description('start the installed service, or else run in the background')
    .action(() => start({ again: false }));
  gateway.command('stop').description('stop it, and wait until it has').action(stop);
  gateway
    .command('restart')
    .description('stop, then start')
    .action(() => start({ again: true }));
  gateway
    .command('status')
    .description('exit 1 unless a gateway is running')
    .action(() => reportPresence(chosenHome(), runningGateway(chosenHome())));
  gateway
    .command('install')
    .description('write a systemd or launchd service for this user')
    .addOption(new Option('--manager <name>', "in place of this system's own").choices(['systemd', 'launchd']))
    .option('--dry-run', 'print the service file and write nothing')
    .action(install);
  gateway.command('uninstall').description('stop the service and remove its file').action(uninstall);
}
