import type {AgentLink} from '../hosts/link.ts';
import {isBug} from '../text/errors.ts';

/** A port that a host listens on, and what it answers there. */
export interface HeldPort {
  readonly port: number;
  readonly token: string;
}

export async function holdPort(link: AgentLink, port?: number, signal?: AbortSignal): Promise<HeldPort> {
  const token = `rankrun ${Math.random()}\n`;
  return {port: await link.call('listen', {port, token}, {signal}), token};
}

/** A free port on the likely master, asked for beside its set-up. That saves the first attempt a round trip. */
export class EarlyPort {
  #asked: {readonly link: AgentLink; readonly held: Promise<HeldPort | undefined>} | undefined;
  #isTaken = false;

  constructor(private readonly onBug: (error: unknown) => void) {}

  askOf(link: AgentLink): void {
    if (this.#isTaken) return;
    // A host that refuses is asked again for the attempt, which then tells why.
    const held = holdPort(link).catch((error: unknown) => {
      if (isBug(error)) this.onBug(error);
      return undefined;
    });
    this.#asked = {link, held};
  }

  /** Good only once, since an agent lets its port go as its ranks start. */
  async takeFrom(master: AgentLink): Promise<HeldPort | undefined> {
    const asked = this.#asked;
    this.#asked = undefined;
    this.#isTaken = true;
    return asked?.link === master ? asked.held : undefined;
  }
}
