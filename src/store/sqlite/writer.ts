import type { QueryResult } from 'kysely';
import { Connection } from './connection.ts';

type Change = readonly [sql: string, parameters: readonly unknown[]];

/**
 * The connection that writes. Several writes share its transaction, and any one can be taken back. A savepoint for
 * each would copy every page that it touches, so there is one for all, and what the earlier writes did is done again.
 * Their statements must therefore depend on nothing but the stored rows and their parameters.
 */
export class Writer extends Connection {
  /** Since the savepoint. */
  #changes: Change[] = [];
  /** How many of them belong to writes that have ended well. */
  #kept = 0;

  override execute<Row>(sql: string, parameters: readonly unknown[] = []): QueryResult<Row> {
    const result = super.execute<Row>(sql, parameters);
    if (!sql.startsWith('select')) this.#changes.push([sql, parameters]);
    return result;
  }

  begin(): void {
    super.execute('begin immediate');
    this.#setSavepoint();
  }

  keepWrite(): void {
    this.#kept = this.#changes.length;
  }

  undoWrite(): void {
    if (this.#changes.length === this.#kept) return;
    super.execute('rollback to writes');
    for (const change of this.#changes.slice(0, this.#kept)) super.execute(...change);
    // Moving the savepoint up means that no change is done again twice.
    super.execute('release writes');
    this.#setSavepoint();
  }

  commit(): void {
    this.#changes = [];
    super.execute('commit');
  }

  rollBack(): void {
    this.#changes = [];
    try {
      if (this.raw.isTransaction) super.execute('rollback');
    } catch {
      // The next group then fails at `begin`, reports that, and comes here again.
    }
  }

  #setSavepoint(): void {
    super.execute('savepoint writes');
    this.#changes = [];
    this.#kept = 0;
  }
}
