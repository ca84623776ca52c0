import type { Agent } from '../agent/agent.ts';
import type { Toolsets } from '../agent/toolsets.ts';
import type { Logger } from '../base/log.ts';
import type { Registry } from '../base/registry.ts';
import type { Config } from '../config/config.ts';
import type { Redactor } from '../net/redact.ts';
import type { Org } from '../org/org.ts';
import type { Executor } from '../runs/executor.ts';
import type { Journal } from '../runs/journal.ts';
import type { Outbox } from '../runs/outbox.ts';
import type { Probe } from '../runs/probe.ts';
import type { Runner } from '../runs/runner.ts';
import type { Target } from '../runs/target.ts';
import type { Shell } from '../shell/shell.ts';
import type { Store } from '../store/store.ts';

/** What jobs need from the rest of Errand. */
export interface JobParts {
  config: Config;
  log: Logger;
  redactor: Redactor;
  store: Store;
  journal: Journal;
  runner: Runner;
  outbox: Outbox;
  shell: Shell;
  targets: Registry<Target>;
  probes: Registry<Probe>;
  org: Org;
  toolsets: Toolsets;
  agent: Pick<Agent, 'execute' | 'preflight' | 'warmUp'>;
  peers: { executor(agent: string): Executor };
}
