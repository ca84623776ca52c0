import { setTimeout as sleep } from 'node:timers/promises';
import { hermesHome } from '../peers/hermes.ts';
import { openclawHome } from '../peers/openclaw.ts';
import { errandHome, startProgram } from '../support/errand.ts';
import { standInModel } from '../support/model.ts';
import { megabytes, ms, note, row, times, unlessItFails } from '../support/rows.ts';
import { bareEnv, scratch } from '../support/scratch.ts';
import { median, medianTimes, timed } from '../support/timing.ts';

export const peers = ['openclaw', 'hermes'];

async function readyMsOf(start) {
  await using server = await start();
  return server.readyMs;
}

/** The first start of each program is not counted: it creates a store and fills caches. */
async function errandBesideBare(model, rounds, idleMs, config) {
  const errand = errandHome({ model, config });
  await errand.apply([{ name: 'daily', schedule: 'every 24h', prompt: 'Say something.' }]);
  const bareServer = () => startProgram('bare-server.js', bareEnv(scratch()));
  const samples = [];
  for (let round = 0; round <= rounds; round++) {
    const bareMs = await readyMsOf(bareServer);
    samples.push([bareMs, await readyMsOf(errand.startGateway), await timed(() => errand.cli(['cron', 'list']))]);
  }
  const [bareMs, readyMs, listMs] = [0, 1, 2].map((at) => median(samples.slice(1).map((sample) => sample[at])));
  await using gateway = await errand.startGateway();
  await sleep(idleMs);
  return { bareMs, readyMs, listMs, memory: gateway.memory() };
}

async function peerFigures(makeHome, model, idleMs) {
  const home = makeHome(model);
  await readyMsOf(home.startGateway);
  await using gateway = await home.startGateway();
  await sleep(idleMs);
  const memory = gateway.memory();
  const [listMs] = await medianTimes(3, [() => home.cli(['cron', 'list'])]);
  return { readyMs: gateway.readyMs, listMs, memory };
}

function reportOurs({ bareMs, readyMs, listMs, memory }, where = '') {
  const [ready, list] = [readyMs / bareMs, listMs / bareMs];
  note('A bare node:http server is ready', ms(bareMs));
  row(`Gateway ready${where}`, `${ms(readyMs)}, ${times(ready)} bare`, 'at most 6x', ready <= 6);
  row(`cron list${where}`, `${ms(listMs)}, ${times(list)} bare`, 'at most 3x', list <= 3);
  row(`Idle memory${where}`, megabytes(memory), 'at most 120 MB', memory <= 120e6);
}

export async function measure({ quick }) {
  const [rounds, idleMs] = quick ? [3, 1000] : [15, 10_000];
  using model = await standInModel();
  const ours = await errandBesideBare(model, rounds, idleMs);
  reportOurs(ours);
  // A named zone loads Node's time zone data.
  reportOurs(await errandBesideBare(model, rounds, idleMs, { timezone: 'Europe/Istanbul' }), ', outside UTC');
  for (const [peer, makeHome] of Object.entries({ OpenClaw: openclawHome, Hermes: hermesHome })) {
    const theirs = await unlessItFails(peer, peerFigures(makeHome, model, idleMs));
    if (!theirs) continue;
    row(`Gateway ready, ${peer}`, ms(theirs.readyMs), 'Errand is ahead', ours.readyMs < theirs.readyMs);
    row(`cron list, ${peer}`, ms(theirs.listMs), 'Errand is ahead', ours.listMs < theirs.listMs);
    row(`Idle memory, ${peer}`, megabytes(theirs.memory), 'Errand is below', ours.memory < theirs.memory);
  }
}
