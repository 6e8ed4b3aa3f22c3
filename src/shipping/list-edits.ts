import type {ListItem} from '../protocol/files.ts';
import type {Shipped} from './hashing.ts';
import {forHost} from './upload.ts';

/** How a list follows from the one that the last job from its folder shipped. */
interface Lineage {
  /** No other list has this name. */
  readonly name: string;
  /** The earlier list, and for each entry its place in there, or -1. */
  readonly base?: {readonly name: string; readonly places: readonly number[]};
}

/** What is shipped. A list that is made from another has no lineage. */
export type ShippedTree = readonly Shipped[] & {readonly lineage?: Lineage};

/** The tree for a host that has the earlier list: each stretch that is the same there becomes a range of it. */
export function listEdits(tree: readonly Shipped[], places: readonly number[]): ListItem[] {
  const items: ListItem[] = [];
  let range: [number, number] | undefined;
  tree.forEach((entry, index) => {
    const place = places[index] ?? -1;
    if (place === -1) {
      range = undefined;
      items.push(forHost(entry) as ListItem);
    } else if (range?.[1] === place) {
      range[1]++;
    } else {
      range = [place, place + 1];
      items.push(range);
    }
  });
  return items;
}
