import { randomBytes } from 'node:crypto';
import type * as z from 'zod';
import { isLoopback } from '../../a2a/server/access.ts';
import { InputError } from '../../base/errors.ts';
import { isRecord, valueAt } from '../../base/text.ts';
import type { Config } from '../../config/config.ts';
import { editConfig, setKey, setSecret } from '../../config/edit.ts';
import { port as portField, splitNames } from '../../config/fields.ts';
import {
  telegramApiUrl,
  telegramBlock,
  telegramChatIds,
  telegramToken,
  telegramUserIds,
} from '../../config/sections/channels.ts';
import { callBot } from '../../net/telegram/api.ts';
import { botAddress, homeVariables } from '../../net/telegram/bot.ts';

export const PEER_NAME = /^[a-z0-9][\w.-]{0,63}$/i;

export interface SetupAnswers {
  peer?: string | undefined;
  rotate?: boolean;
  port?: string;
  host?: string | undefined;
  publicUrl?: string;
  token?: string | undefined;
  allow?: string | undefined;
  homeChannel?: string;
  baseUrl?: string;
}

export interface SetupResult {
  value: object;
  lines: string[];
}

function checked<T extends z.ZodType>(flag: string, field: T, value: string | undefined): z.output<T> | undefined {
  if (value === undefined) return undefined;
  const result = field.safeParse(value.trim());
  if (result.success) return result.data;
  throw new InputError(`${flag} ${result.error.issues[0]?.message}`);
}

/** Writes into the block that wins among the four places where a platform's may stand. */
function enablePlatform(config: Config, name: string, extra: Record<string, unknown>): void {
  const places = [name, `gateway.${name}`, `platforms.${name}`];
  const place = (
    places.find((path) => isRecord(valueAt(config.source.value, path))) ?? `gateway.platforms.${name}`
  ).split('.');
  editConfig(config.home, (document) => {
    setKey(document, [...place, 'enabled'], true);
    for (const [key, value] of Object.entries(extra))
      if (value !== undefined) setKey(document, [...place, 'extra', key], value);
  });
}

function save({ home }: Config, variables: Record<string, string | undefined>): void {
  for (const [name, value] of Object.entries(variables)) if (value !== undefined) setSecret(home, name, value);
}

export function setUpA2a(config: Config, { peer, rotate, host, publicUrl, ...answers }: SetupAnswers): SetupResult {
  const port = checked('--port', portField, answers.port);
  const entries = splitNames(config.env.A2A_PEER_TOKENS);
  const others = entries.filter((entry) => entry.split(':')[0]?.trim() !== peer);
  if (peer !== undefined && !PEER_NAME.test(peer))
    throw new InputError(`"${peer}" cannot name a peer`, { fix: 'Use letters, digits, dots and hyphens.' });
  if (rotate && peer === undefined)
    throw new InputError('--rotate needs the peer whose token it replaces', { fix: 'Add --peer NAME.' });
  if (others.length < entries.length && !rotate)
    throw new InputError(`The peer ${peer} has a token already`, { fix: 'Add --rotate to replace it.' });
  if (publicUrl !== undefined && !/^https?:$/.test(URL.parse(publicUrl)?.protocol ?? ''))
    throw new InputError('--public-url must be an http or https URL');
  const guarded = peer !== undefined || entries.length > 0 || Boolean(config.env.A2A_BEARER_TOKEN);
  if (host !== undefined && !guarded && !isLoopback(host))
    throw new InputError(`Listening on ${host} needs a token`, { fix: 'Add --peer NAME.' });

  const token = peer && randomBytes(32).toString('base64url');
  const trusted = splitNames(config.env.A2A_TRUSTED_PEERS);
  save(config, {
    A2A_PEER_TOKENS: token && [...others, `${peer}:${token}`].join(),
    A2A_TRUSTED_PEERS: peer && trusted.length > 0 ? [...new Set([...trusted, peer])].join() : undefined,
    A2A_HOST: host,
    A2A_PUBLIC_URL: publicUrl,
    // The variable would win over the config.
    A2A_PORT: config.env.A2A_PORT ? port?.toString() : undefined,
  });
  enablePlatform(config, 'a2a', { port });
  const access = guarded ? 'Callers need a token.' : 'It has no token, so only this machine can call it.';
  return {
    value: { channel: 'a2a', peer: peer ?? null, token: token ?? null },
    lines: [`Inbound A2A is on. ${access}`, ...(token ? [`Give ${peer} this bearer token:\n\n  ${token}\n`] : [])],
  };
}

/** Asks Telegram who the token belongs to before anything is saved. */
export async function setUpTelegram(config: Config, answers: SetupAnswers): Promise<SetupResult> {
  const block = config.platform('telegram', telegramBlock);
  const given = checked('--token', telegramToken, answers.token);
  const token = given ?? config.variable('TELEGRAM_BOT_TOKEN', telegramToken) ?? block.token;
  if (!token)
    throw new InputError('The bot needs a token', {
      fix: 'Get one from @BotFather and add --token TOKEN, or --token - to pipe it in.',
    });
  const known = config.variable('TELEGRAM_ALLOWED_USERS', telegramUserIds) ?? block.allow_from ?? [];
  const allowed = [...new Set([...known, ...(checked('--allow', telegramUserIds, answers.allow) ?? [])])];
  const [chat, thread] = checked('--home-channel', telegramChatIds, answers.homeChannel?.replace(':', ',')) ?? [];
  const baseUrl = checked('--base-url', telegramApiUrl, answers.baseUrl);
  const { username } = await callBot(botAddress(config, token, baseUrl), 'getMe', undefined);

  // The address first: a token must never stand without the server that it is meant for.
  enablePlatform(config, 'telegram', { base_url: baseUrl });
  save(config, {
    TELEGRAM_BOT_TOKEN: token === block.token ? undefined : token,
    TELEGRAM_ALLOWED_USERS: allowed.join() || undefined,
    ...(chat && homeVariables({ chat, thread })),
  });
  const who =
    allowed.length > 0
      ? `It answers these users: ${allowed.join(', ')}.${chat ? '' : ' Send it /sethome in the chat that should get reports.'}`
      : "It answers nobody yet. Write to it, find your id in the gateway's log, then: errand gateway setup telegram --allow ID";
  return {
    value: { channel: 'telegram', bot: username, allowed_users: allowed },
    lines: [`Telegram is on, as @${username}.`, who],
  };
}
