import {groupBy} from '../../text/group-by.ts';
import type {ProcessInfo, ProcessTable} from './table.ts';

export interface TreeMember<Owner> extends ProcessInfo {
  readonly owner: Owner;
}

/** Says whose a process is, from what the process table shows of it alone. */
type Claim<Owner> = (candidate: ProcessInfo) => Owner | undefined;

/**
 * Follows some processes and all that descend from them. A member stays one when it loses its parent,
 * and is never confused with a later process that gets its pid.
 */
export class ProcessTree<Owner> {
  #members = new Map<number, TreeMember<Owner>>();

  constructor(
    private readonly table: ProcessTable,
    private readonly claim: Claim<Owner>,
  ) {}

  /** The members that are alive now. */
  scan(): TreeMember<Owner>[] {
    const processes = this.table.list();
    const found = new Map<number, TreeMember<Owner>>();
    for (const candidate of processes) {
      const known = this.#members.get(candidate.pid);
      const owner = known?.startTime === candidate.startTime ? known.owner : this.claim(candidate);
      if (owner !== undefined) found.set(candidate.pid, {...candidate, owner});
    }
    const childrenOf = groupBy(processes, ({parent}) => parent);
    // A Map's loop also visits what is added during it, so this reaches every depth.
    for (const {pid, owner} of found.values()) {
      for (const child of childrenOf.get(pid) ?? [])
        if (!found.has(child.pid)) found.set(child.pid, {...child, owner});
    }
    this.#members = found;
    return [...found.values()];
  }
}
