// What a wheel may expect of a system under the tag manylinux_2_28, for which Node's own builds are made.

/** By their numbers in ELF. `arch` is Node's name for each, and `name` is Python's. */
const PROCESSORS = new Map([
  [62, {arch: 'x64', name: 'x86_64'}],
  [183, {arch: 'arm64', name: 'aarch64'}],
]);

/** The tag allows more, but a host that is sent this Node may be a bare image. */
const LIBRARIES = /^(lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+)|ld-linux-[\w-]+)\.so\.\d$/;

const NEWEST_VERSIONS = {GLIBC: '2.28', GLIBCXX: '3.4.24', CXXABI: '1.3.11', GCC: '7.0.0'};

function isAllowed(version) {
  const [, family, number] = /^([A-Z]+)_([\d.]+)$/.exec(version) ?? [];
  return (
    family in NEWEST_VERSIONS && number.localeCompare(NEWEST_VERSIONS[family], 'en', {numeric: true}) <= 0
  );
}

export function platformOf({machine}) {
  const processor = PROCESSORS.get(machine);
  return processor && {arch: processor.arch, tag: `manylinux_2_28_${processor.name}`};
}

export const foreignLibraries = ({libraries}) => libraries.filter(name => !LIBRARIES.test(name));

export const tooNewVersions = ({versions}) => [...new Set(versions)].filter(version => !isAllowed(version));
