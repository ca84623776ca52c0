import { type Command, InvalidArgumentError } from 'commander';
import { LINK_LIFETIME_MS, signInLink } from '../../api/sign-in.ts';
import { issueToken, listTokens, revokeTokens, type TokenRecord } from '../../api/tokens.ts';
import { formatDuration, parseDuration, relativeTime } from '../../base/duration.ts';
import { ErrandError } from '../../base/errors.ts';
import { plural } from '../../base/text.ts';
import { runningGateway } from '../../gateway/presence.ts';
import { OPERATOR } from '../../org/org.ts';
import { withServices } from '../context.ts';
import { remark, report, table } from '../output.ts';
import { pasteable } from '../pasteable.ts';

function shown({ id, member, kind, label, created_at, expires_at }: TokenRecord): object {
  const iso = (instant: number | null): string | null => (instant === null ? null : new Date(instant).toISOString());
  return { id, member, kind, label, created_at: iso(created_at), expires_at: iso(expires_at) };
}

function lifetime(text: string): number {
  const ms = parseDuration(text);
  if (!ms) throw new InvalidArgumentError('Give a length of time such as 12h or 90d.');
  return ms;
}

function httpUrl(text: string): string {
  if (!/^https?:$/.test(URL.parse(text)?.protocol ?? '')) throw new InvalidArgumentError('Give an http or https URL.');
  return text;
}

function link(name: string | undefined, options: { url?: string }): Promise<void> {
  return withServices(async (services) => {
    const { config, org } = services;
    const listening = runningGateway(config.home)?.listeners.find((listener) => listener.name === 'dashboard');
    const base = options.url ?? config.settings.dashboard.public_url ?? listening?.url;
    if (!base)
      throw new ErrandError('No gateway is running, so there is no dashboard', { fix: 'Start one: errand gateway' });
    const url = await signInLink(services, name ?? OPERATOR, base);
    const member = org.member(name ?? OPERATOR)?.name;
    report({ url, member }, () => url);
    remark(`This link signs one browser in as ${member}. It works once, within ${formatDuration(LINK_LIFETIME_MS)}.`);
  });
}

function create(
  member: string | undefined,
  { label, readOnly, expiresIn }: { label?: string; readOnly?: boolean; expiresIn?: number },
): Promise<void> {
  return withServices(async (services) => {
    const kind = readOnly ? 'read-only' : 'api';
    const issued = await issueToken(services, { member: member ?? OPERATOR, kind, label, lifetimeMs: expiresIn });
    report({ ...shown(issued), token: issued.token }, () => issued.token);
    remark(`Token ${issued.id} is ${issued.member}'s. Keep it now: only its hash is stored.`);
  });
}

function list(): Promise<void> {
  return withServices(async ({ store, org }) => {
    const tokens = await listTokens(store);
    const rows = tokens.map(({ id, member, kind, label, created_at, expires_at }) => [
      id,
      org.member(member) ? member : `${member} (not in org.yaml)`,
      kind,
      relativeTime(created_at, store.now()),
      expires_at === null ? 'never' : relativeTime(expires_at, store.now()),
      label ?? '',
    ]);
    report(tokens.map(shown), () =>
      rows.length > 0
        ? table(rows, ['id', 'member', 'kind', 'created', 'expires', 'label'])
        : pasteable('There are no tokens. Create one: errand dashboard token create'),
    );
  });
}

function revoke(idOrMember: string): Promise<void> {
  return withServices(async ({ store }) => {
    const revoked = await revokeTokens(store, idOrMember);
    report(revoked.map(shown), () => `Revoked ${plural(revoked.length, 'token')} of ${revoked[0]?.member}.`);
  });
}

export function define(dashboard: Command): void {
  dashboard
    .command('link [member]', { isDefault: true })
    .description("print a sign-in link: the operator's, or that of a member of org.yaml")
    .option('--url <base>', 'where the browser reaches the dashboard, such as the end of a tunnel', httpUrl)
    .action(link);
  const token = dashboard.command('token').description("members' tokens for the admin API");
  token
    .command('create [member]')
    .description('print a new token')
    .option('--label <text>', 'what it is for')
    .option('--read-only', 'it can change nothing, which suits Prometheus')
    .option('--expires-in <time>', 'such as 90d; without this it lasts until it is revoked', lifetime)
    .action(create);
  token.command('list').description('list tokens, signed-in browsers and unused links').action(list);
  token.command('revoke <id-or-member>').description("revoke one token, or all of a member's").action(revoke);
}
