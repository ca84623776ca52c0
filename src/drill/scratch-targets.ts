import { createServer, type IncomingMessage, type Server } from 'node:http';
import { listen } from '../net/listen.ts';
import type { Guarantees } from '../runs/target.ts';
import type { Hook, ScratchRemote } from './scratch-remote.ts';

export type Fault = 'cut' | 'rejected' | 'answer lost' | 'stale';

// Hooks of the scratch repository. Killing the hook's parent is what a cut connection looks like to git.
const HOOKS: Partial<Record<Fault, Hook>> = {
  cut: ['pre-receive', 'kill -9 $PPID; exit 1'],
  rejected: ['pre-receive', 'echo "the drill rejects this push" >&2; exit 1'],
  'answer lost': ['reference-transaction', '[ "$1" = committed ] && rm "$0" && kill -9 $PPID; exit 0'],
};

/**
 * Where one rehearsal's sends go: a bare repository for git, and for every other target a loopback
 * receiver that keeps that target's guarantees. `/page` shows whether they hold the work.
 */
export class ScratchTargets {
  /** By target, the copies that the receiver holds. */
  readonly copies: number[];
  url = '';
  readonly #guarantees: readonly Guarantees[];
  readonly #remote: ScratchRemote | undefined;
  readonly #server: Server = createServer((request, response) =>
    request.resume().on('end', () => {
      const answer = this.#answer(request);
      if (answer) response.writeHead(answer[0], { 'content-type': 'application/json' }).end(JSON.stringify(answer[1]));
      else request.socket.destroy();
    }),
  );
  readonly #lost = new Set<number>();
  #fault: Fault | undefined;
  #pageLooks = 0;

  constructor(guarantees: readonly Guarantees[], remote: ScratchRemote | undefined) {
    this.#guarantees = guarantees;
    this.#remote = remote;
    this.copies = guarantees.map(() => 0);
  }

  async start(): Promise<void> {
    this.url = `http://127.0.0.1:${await listen(this.#server, '127.0.0.1', 0, 'another try')}`;
  }

  stop(): void {
    this.#server.close();
    this.#server.closeAllConnections();
  }

  set fault(fault: Fault | undefined) {
    this.#fault = fault;
    this.#remote?.setHook(fault && HOOKS[fault]);
  }

  /** The `deliver` entry that stands for the target at `index`. */
  block(index: number): object {
    const { canBeAsked, refusesRepeats } = this.#guarantees[index] as Guarantees;
    const url = `${this.url}/${index}`;
    return {
      http: {
        url,
        json: { key: '{{run.key}}' },
        id: 'id',
        idempotent: refusesRepeats,
        ...(canBeAsked && { find: { url, id: '0.id' } }),
      },
    };
  }

  /** Undefined cuts the connection. */
  #answer({ url, method }: IncomingMessage): [status: number, body: unknown] | undefined {
    const place = new URL(url as string, this.url).pathname.slice(1);
    // The first look is the one before delivery.
    if (place === 'page')
      return [200, this.#pageLooks++ > 0 && this.#fault !== 'stale' ? 'this version' : 'the old one'];
    const index = Number(place);
    const held = this.copies[index] ?? 0;
    if (method === 'GET') return [200, held > 0 ? [{ id: 'drill' }] : []];
    if (this.#fault === 'rejected') return [403, { error: 'the drill rejects this request' }];
    if (this.#fault === 'cut') return undefined;
    this.copies[index] = this.#guarantees[index]?.refusesRepeats ? 1 : held + 1;
    if (this.#fault !== 'answer lost' || this.#lost.has(index)) return [201, { id: 'drill' }];
    this.#lost.add(index);
    return undefined;
  }
}
