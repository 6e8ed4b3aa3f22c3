interface Upkeep<Value> {
  /** `loss` is what became of the last one. */
  readonly make: (loss?: string) => Promise<Value>;
  /** In words. */
  readonly findLoss: (value: Value) => Promise<string | undefined>;
}

/** One making of a thing. */
export interface Held<Value> {
  readonly value: Value;
  /** Once it is lost it stays so, though another has been made in its place. */
  findLoss(): Promise<string | undefined>;
}

/** What tasks share, and what may be gone by the next. Those that miss it together wait for one making. */
export class Renewable<Value> {
  #current: Promise<Held<Value>> | undefined;

  constructor(
    private readonly upkeep: Upkeep<Value>,
    made?: Promise<Value>,
  ) {
    this.#current = made && this.#watch(made);
  }

  /** If its making fails, the next call tries again. */
  async hold(): Promise<Held<Value>> {
    const seen = this.#current;
    const loss = seen && (await (await seen).findLoss());
    if (!this.#current || (this.#current === seen && loss !== undefined))
      this.#current = this.#watch(this.upkeep.make(loss));
    return this.#current;
  }

  async #watch(making: Promise<Value>): Promise<Held<Value>> {
    const value = await making.catch((error: unknown) => {
      this.#current = undefined;
      throw error;
    });
    let loss: string | undefined;
    const findLoss = async (): Promise<string | undefined> => {
      const found = loss ?? (await this.upkeep.findLoss(value));
      return (loss ??= found);
    };
    return {value, findLoss};
  }
}
