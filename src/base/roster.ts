/**
 * Things that come and go quickly. A `Set` would keep the departed alive in its outgrown tables until a full
 * collection, which under load sends every request's objects to the old heap.
 */
export class Roster<T extends object> {
  readonly #seats: Array<T | undefined> = [];
  readonly #free: number[] = [];

  /** Returns the function that removes it. */
  add(member: T): () => void {
    const seat = this.#free.pop() ?? this.#seats.length;
    this.#seats[seat] = member;
    return () => {
      if (this.#seats[seat] !== member) return;
      this.#seats[seat] = undefined;
      this.#free.push(seat);
    };
  }

  members(): T[] {
    return this.#seats.filter((member) => member !== undefined);
  }
}
