import type {FileMethod, Handlers} from '../../protocol/calls.ts';
import {homeOf} from '../../system/caller.ts';
import {findDifferences, setModes} from '../../system/files/differences.ts';
import {statOf} from '../../system/files/reading.ts';
import {HostCache} from './cache.ts';
import {CheckpointHost} from './checkpoint/checkpoint-host.ts';
import {clearCaches} from './clear-caches.ts';
import {openDestination} from './destination.ts';
import {FileStreams} from './file-streams.ts';
import {unmarkAll} from './in-use.ts';
import {Listings} from './listings.ts';
import {PieceReader, digestFiles} from './piece-reader.ts';

export interface FileService {
  readonly handlers: Handlers<FileMethod>;
  close(): Promise<void>;
}

/** The calls that move files. Most jobs make none, and never load this. */
export function serveFiles(scratch: string, mark: string): FileService {
  let opened: HostCache | undefined;
  const cache = (): HostCache => (opened ??= new HostCache(mark));
  const streams = new FileStreams();
  const listings = new Listings();
  const reader = new PieceReader();
  const checkpoint = new CheckpointHost(scratch, mark);
  const handlers: Handlers<FileMethod> = {
    cacheId: ({limitBytes}) => {
      if (limitBytes !== undefined) cache().limitBytes = limitBytes;
      return cache().id;
    },
    listCopy: (request, {body}) => cache().listCopy(request, body),
    fillCopy: (copy, {signal}) => cache().fillCopy(copy, signal),
    putContent: (copy, {body}) => cache().putContent(copy, body),
    finishCopy: (copy, {signal}) => cache().finishCopy(copy, signal),
    putFiles: (request, {body}) => streams.put(request, body),
    findCopy: (copy, {signal}) => cache().findCopy(copy, signal),
    dropSafe: request => cache().dropSafe(request),
    releaseCopy: ({copy}) => cache().releaseCopy(copy),
    removeCopy: ({copy}) => cache().removeCopy(copy),
    findCopies: ({prefix}) => cache().findCopies(prefix),
    findEnvironment: ({hash}, {signal}) => cache().environments.find(hash, signal),
    unpackEnvironment: ({hash}, {signal}) => cache().environments.unpack(hash, signal),
    clearCaches,
    findFolders: () => ({login: process.cwd(), home: homeOf(process.env)}),
    openDestination,
    findDifferences: ({folder, entries}, {signal}) => findDifferences(folder, entries, signal),
    setModes: ({folder, files}, {signal}) => setModes(folder, files, signal),
    missingPaths: paths => paths.filter(path => !statOf(path)),
    listFiles: (request, {signal}) => listings.ofPatterns(request, signal),
    listMade: (copy, {signal}) => listings.ofMade(copy, signal),
    listMore: (id, {signal}) => listings.more(id, signal),
    readFiles: (request, {signal}) => reader.read(request, signal),
    digestFiles: (paths, {signal}) => digestFiles(paths, signal),
    watchWrites: place => checkpoint.watch(place),
    listWrites: () => checkpoint.listWrites(),
    stageFiles: (request, {signal}) => checkpoint.stage(request, signal),
    clearCheckpoint: request => checkpoint.clear(request),
  };
  const close = async (): Promise<void> => {
    await streams.close();
    await opened?.close();
    unmarkAll();
  };
  return {handlers, close};
}
