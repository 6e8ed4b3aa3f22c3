import {LOAD_REQUEST, MARKER, PROGRAMS_FOLDER} from '../protocol/markers.ts';
import {SYSTEM} from '../system/bytecode.ts';
import type {KeptProgram} from './agent-payload.ts';

/** It undoes what start-node.sh has set. */
const PREAMBLE = `
if (parseInt(process.versions.node) < 20) process.exit(1);
const {env} = process;
if (env.LAUNCH_LIBRARY_PATH) env.LD_LIBRARY_PATH = env.LAUNCH_LIBRARY_PATH;
if (env.LAUNCH_LIBRARY_PATH === "") delete env.LD_LIBRARY_PATH;
delete env.LAUNCH_LIBRARY_PATH;`;

/** Reads exactly the payload, and leaves the rest for the program. On a slow link it says now and then that more has come. */
const RECEIVE = `
let saidAt = Date.now();
const fill = (bytes, filled) => {
  while (filled < bytes.length) {
    try { filled += fs.readSync(0, bytes, filled, bytes.length - filled) || process.exit(1) }
    catch (error) { if (error.code !== "EAGAIN") throw error; continue }
    if (Date.now() - saidAt > 500) { saidAt = Date.now(); fs.writeSync(1, "${MARKER} waiting\\n") }
  }
  return bytes
};
const receive = () => {
  fs.writeSync(1, "${MARKER} ${LOAD_REQUEST}\\n");
  const lengths = fill(Buffer.alloc(8), 0);
  const bytes = Buffer.allocUnsafeSlow(8 + lengths.readUInt32BE() + lengths.readUInt32BE(4));
  return fill(bytes, lengths.copy(bytes))
};`;

/**
 * agent/host/kept-program.ts writes that file, and a pipe in its place must not hold the loader.
 * Node would load a module at once that it saw named here in full.
 */
const FIND_KEPT = `
const findKept = ({name, digest}) => {
  try {
    const file = (env.XDG_CACHE_HOME || env.HOME + "/.cache") + "/launch/${PROGRAMS_FOLDER}/" + name;
    const bytes = fs.readFileSync(file, {flag: fs.constants.O_NONBLOCK});
    if (require("node:cry" + "pto").createHash("sha256").update(bytes).digest("hex") === digest) return bytes
  } catch {}
};`;

const RUN = `
const run = (bytes, module) => {
  const sourceAt = 8 + bytes.readUInt32BE();
  const isAlike = [process.version, process.platform, process.arch].join("-") === "${process.version}-${SYSTEM}";
  const cachedData = sourceAt > 8 && isAlike ? bytes.subarray(8, sourceAt) : undefined;
  new vm.Script(bytes.toString("utf8", sourceAt), {filename: "agent", cachedData}).runInThisContext()(module, {}, require)
};`;

/** What a host's Node is started with. A program that it should keep finds itself in `module.received`. */
export function loaderFor(kept: KeptProgram | undefined): string {
  const start = `
{
  const kept = ${JSON.stringify(kept)}, found = kept && findKept(kept), bytes = found ?? receive();
  run(bytes, {received: kept && !found ? {name: kept.name, bytes} : undefined})
}`;
  return [PREAMBLE, RECEIVE, FIND_KEPT, RUN, start].join('').replace(/\n */g, ' ');
}
