import sourceOf from 'agent:source';
import {readBytecode} from '../system/bytecode.ts';

/** The lean one lacks the calls that move files, which are a third of the agent and which most jobs never make. */
export type AgentBuild = 'agent' | 'lean-agent';

/** A host keeps a program under this name, and need not be sent it again while that file has this SHA-256. */
export interface KeptProgram {
  readonly name: string;
  readonly digest: string;
}

const payloads = new Map<AgentBuild, Buffer>();
const keptPrograms = new Map<AgentBuild, KeptProgram>();

/** As the loader reads it: two lengths, the bytecode and the source. V8 would copy bytecode that was not aligned. */
export function packProgram(source: Buffer, bytecode: Buffer = Buffer.alloc(0)): Buffer {
  const lengths = Buffer.alloc(8);
  lengths.writeUInt32BE(bytecode.length);
  lengths.writeUInt32BE(source.length, 4);
  return Buffer.concat([lengths, bytecode, source]);
}

/** The agent's source, and its bytecode for a host whose Node is like ours. */
export function payloadOf(build: AgentBuild): Buffer {
  const known = payloads.get(build);
  if (known) return known;
  const source = sourceOf(build);
  const payload = packProgram(source, readBytecode(import.meta.dirname, build, source));
  payloads.set(build, payload);
  return payload;
}

export async function keptProgramOf(build: AgentBuild): Promise<KeptProgram> {
  // A local job has no other use for this module, which takes milliseconds to load.
  const {createHash} = await import('node:crypto');
  const known = keptPrograms.get(build);
  if (known) return known;
  const kept = {name: build, digest: createHash('sha256').update(payloadOf(build)).digest('hex')};
  keptPrograms.set(build, kept);
  return kept;
}
