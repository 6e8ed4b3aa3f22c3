import * as v from 'valibot';
import {quote} from '../text/wording.ts';

// A name on disk need not be UTF-8, so these paths are latin1: one character for each byte.

export const toRawPath = (text: string): string => Buffer.from(text).toString('latin1');
export const rawPathBytes = (raw: string): Buffer => Buffer.from(raw, 'latin1');
export const showRawPath = (raw: string): string => rawPathBytes(raw).toString();
export const quoteRawPath = (raw: string): string => quote(showRawPath(raw));

/** How the name of a file starts until it is whole. */
export const PART_PREFIX = '.launch-part-';
export const CHECK_FAILED = 'a file does not match its checksum. Try again.';

const Hash = v.pipe(v.string(), v.regex(/^[\da-f]{64}$/));

/** Content, by its SHA-256. */
export const Content = v.object({hash: Hash, size: v.number()});
export type Content = v.InferOutput<typeof Content>;

const Folder = v.object({kind: v.literal('folder'), path: v.string(), mode: v.number()});
const Link = v.object({kind: v.literal('link'), path: v.string(), target: v.string()});
const File = v.object({
  kind: v.literal('file'),
  path: v.string(),
  mode: v.number(),
  size: v.number(),
  modifiedMs: v.number(),
});

/** One thing in a tree. A folder comes before what is in it. */
export const TreeEntry = v.variant('kind', [Folder, Link, File]);
export type TreeEntry = v.InferOutput<typeof TreeEntry>;

export const contentBytes = (entries: readonly TreeEntry[]): number =>
  entries.reduce((sum, entry) => sum + (entry.kind === 'file' ? entry.size : 0), 0);

/** An entry on its way to a host, which checks its CRC-32, or else its hash, if it has one. */
export const SentEntry = v.variant('kind', [
  Folder,
  Link,
  v.object({...File.entries, hash: v.optional(Hash), crc: v.optional(v.number())}),
]);
export type SentEntry = v.InferOutput<typeof SentEntry>;
export type SentFile = Extract<SentEntry, {kind: 'file'}>;

/** An entry of a copy. */
export type ShippedEntry = Exclude<TreeEntry, {kind: 'file'}> | ShippedFile;
export type ShippedFile = Extract<TreeEntry, {kind: 'file'}> & {readonly hash: string; readonly crc?: number};

/** Names one list of shipped entries for good. */
export const ListName = v.pipe(v.string(), v.regex(/^\w+$/));

/** An entry, or a stretch of the entries of an earlier list. */
export type ListItem = ShippedEntry | [start: number, end: number];

/** A working folder that is made for one job or task. It is `copies/NAME` in the cache, and outlives its agent. */
export const Copy = v.object({name: v.pipe(v.string(), v.regex(/^\w[\w.:@%-]*$/))});
export type Copy = v.InferOutput<typeof Copy>;

/** A file or link, by its raw path in a copy, that is safe on the launch machine as it was with this stamp. */
export const SafeFile = v.object({path: v.string(), stamp: v.string()});
export type SafeFile = v.InferOutput<typeof SafeFile>;

/** In an unpacked environment, the list of what belongs there. */
export const ENVIRONMENT_CONTENTS = 'launch-contents.json';

/** Where a copy is, and the bytes of what was made in it. */
export const KeptCopy = v.object({path: v.string(), bytes: v.number()});
export type KeptCopy = v.InferOutput<typeof KeptCopy>;
