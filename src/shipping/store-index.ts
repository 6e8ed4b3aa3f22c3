import {replaceFile} from '../system/files/replace-file.ts';
import {readSealedJson, sealJson} from '../system/files/sealed-json.ts';

/** An entry is the same as before while it has this version. A file's row also says where its content is stored. */
export type IndexRow = readonly [
  path: string,
  version: string,
  hash?: string,
  crc?: number | null,
  bundle?: number | null,
  offset?: number,
];

/** What the last job from a folder shipped, with a row for each entry. `bundles` are names of files beside the index. */
export interface StoreIndex {
  readonly listName?: string;
  readonly bundles: readonly string[];
  readonly rows: readonly IndexRow[];
}

/** One that is lost or damaged only costs the time to read the files again. */
export const readStoreIndex = (path: string): StoreIndex =>
  (readSealedJson(path) as StoreIndex | undefined) ?? {bundles: [], rows: []};

export function writeStoreIndex(path: string, index: StoreIndex): void {
  replaceFile(path, sealJson(index), 0o600);
}
