// What a Linux program needs of the system. It is read from the file, as one for another processor cannot be run.

/** ELF, 64 bits, little-endian. */
const MAGIC = '\x7fELF\x02\x01';
const SHT_DYNAMIC = 6;
const SHT_GNU_VERNEED = 0x6ffffffe;
const DT_NEEDED = 1n;
const DYNAMIC_ENTRY_BYTES = 16;

function readSections(file) {
  const tableStart = Number(file.readBigUInt64LE(40));
  return Array.from({length: file.readUInt16LE(60)}, (_, index) => {
    const header = file.subarray(tableStart + index * file.readUInt16LE(58));
    const start = Number(header.readBigUInt64LE(24));
    return {
      type: header.readUInt32LE(4),
      bytes: file.subarray(start, start + Number(header.readBigUInt64LE(32))),
      stringSection: header.readUInt32LE(40),
    };
  });
}

function* libraryNames(dynamic) {
  for (let at = 0; at < dynamic.length; at += DYNAMIC_ENTRY_BYTES)
    if (dynamic.readBigUInt64LE(at) === DT_NEEDED) yield dynamic.readUInt32LE(at + 8);
}

/** The records of a chain, each of which has the distance to the next at its byte 12. */
function* chain(bytes) {
  yield bytes;
  const distance = bytes.readUInt32LE(12);
  if (distance > 0) yield* chain(bytes.subarray(distance));
}

function* versionNames(needs) {
  for (const library of chain(needs))
    for (const version of chain(library.subarray(library.readUInt32LE(8)))) yield version.readUInt32LE(8);
}

function readNames(sections, type, findOffsets) {
  const section = sections.find(candidate => candidate.type === type);
  if (!section) return [];
  const strings = sections[section.stringSection].bytes;
  return [...findOffsets(section.bytes)].map(at => strings.toString('latin1', at, strings.indexOf(0, at)));
}

/**
 * The processor's number in ELF, the shared libraries, and the versions of their symbols, such as `GLIBC_2.28`.
 * Nothing for a file that is no such program, or has lost its table of sections.
 */
export function readLinking(file) {
  if (file.toString('latin1', 0, MAGIC.length) !== MAGIC) return undefined;
  try {
    const sections = readSections(file);
    if (sections.length === 0) return undefined;
    return {
      machine: file.readUInt16LE(18),
      libraries: readNames(sections, SHT_DYNAMIC, libraryNames),
      versions: readNames(sections, SHT_GNU_VERNEED, versionNames),
    };
  } catch (error) {
    if (error instanceof RangeError) return undefined;
    throw error;
  }
}
