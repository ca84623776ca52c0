import { setTimeout as sleep } from 'node:timers/promises';
import { standInModel } from '../../support/model.ts';
import { cappedHome, notePeak } from './capped.ts';
import { asJson, floodServer } from './floods.ts';
import { cut, FILLER, PATIENCE_MS, printFiller, refused } from './verdicts.ts';

const BOT = { id: 1, is_bot: true, username: 'bench_bot' };
const USER = { id: 7, is_bot: false, first_name: 'User' };
const CHAT = { id: USER.id, type: 'private' };

async function botApi() {
  const bot = { sent: [], updates: [], floods: false };
  const methods = {
    getMe: () => BOT,
    getUpdates: ({ offset = 0 }) => {
      bot.updates = bot.updates.filter(({ update_id }) => update_id >= offset);
      return bot.updates.slice(0, 100);
    },
    sendMessage: ({ text }) => ({ message_id: bot.sent.push(text), chat: CHAT }),
  };
  const server = await floodServer(({ path, body }) => {
    const result = methods[path.split('/').at(-1)]?.(JSON.parse(body || '{}')) ?? true;
    return bot.floods ? undefined : asJson({ ok: true, result });
  });
  let id = 1000;
  const say = (text, more) =>
    bot.updates.push({ update_id: ++id, message: { message_id: id, date: 1, from: USER, chat: CHAT, text, ...more } });
  return Object.assign(bot, server, { say });
}

async function eventually(read) {
  for (const end = Date.now() + PATIENCE_MS; !read() && Date.now() < end; ) await sleep(10);
  return read() || 'nothing came';
}

export async function telegramLimits() {
  using bot = await botApi();
  let heard;
  // It never answers, so every later message waits.
  using model = await standInModel(async function* (body) {
    heard = String(body);
    yield await new Promise(() => {});
  });
  const telegram = { token: '1:token', allow_from: [USER.id], extra: { base_url: `${bot.url}/bot` } };
  const errand = cappedHome({ model, config: { telegram } });
  const command = printFiller(40_000);
  await (await errand.job({ command, deliver: [{ telegram: { chat: String(CHAT.id), plain: true } }] }))();
  await using gateway = await errand.startGateway();

  bot.say('What is this?', { reply_to_message: { message_id: 1, from: BOT, chat: CHAT, text: 'A piece' } });
  await cut('A report that is replied to, 20,000 characters', 20_000, () => eventually(() => heard));
  for (let count = 0; count <= 100; count++) bot.say('And this?');
  await refused('Telegram messages that wait, 100', /^100 messages are waiting/, () =>
    eventually(() => bot.sent.find((text) => !text.includes(FILLER))),
  );
  bot.floods = true;
  await refused("The Bot API's answer, 16 MiB", /limit of 16777216 bytes/, () =>
    eventually(() => /cannot poll Telegram/.test(gateway.output()) && gateway.output()),
  );
  bot.floods = false;
  bot.say('/stop');
  const count = bot.sent.length;
  if ((await eventually(() => bot.sent.length > count)) !== true) throw new Error('The bot no longer answers');
  notePeak(gateway);
}
