import { note } from '../support/rows.ts';
import { a2aServerLimits } from './limits/a2a-server.ts';
import { adminLimits } from './limits/admin.ts';
import { backgroundLimits } from './limits/background.ts';
import { backlogLimits } from './limits/backlogs.ts';
import { boardLimits } from './limits/board.ts';
import { budgetLimits } from './limits/budgets.ts';
import { CAP_MIB } from './limits/capped.ts';
import { jobLimits } from './limits/jobs.ts';
import { mcpLimits } from './limits/mcp.ts';
import { modelLimits } from './limits/models.ts';
import { peerLimits } from './limits/peers.ts';
import { targetLimits } from './limits/targets.ts';
import { telegramLimits } from './limits/telegram.ts';
import { toolLimits } from './limits/tools.ts';
import { summary } from './limits/verdicts.ts';

const GROUPS = [
  jobLimits,
  budgetLimits,
  backlogLimits,
  targetLimits,
  modelLimits,
  toolLimits,
  backgroundLimits,
  mcpLimits,
  boardLimits,
  peerLimits,
  telegramLimits,
  a2aServerLimits,
  adminLimits,
];

export async function measure() {
  note('Memory cap', `${CAP_MIB} MiB, against inputs of up to 1 GiB`);
  for (const group of GROUPS) await group();
  note('In all', summary());
}
