// The wheel format: https://packaging.python.org/en/latest/specifications/binary-distribution-format/
import {Buffer} from 'node:buffer';
import {createHash} from 'node:crypto';
import {buffer} from 'node:stream/consumers';
import {ZipFile} from 'yazl';

const FILE_MODE = 0o100644;
const PROGRAM_MODE = 0o100755;

const textFile = (path, lines) => ({path, bytes: Buffer.from(lines.map(line => `${line}\n`).join(''))});

const recordLine = ({path, bytes}) =>
  `${path},sha256=${createHash('sha256').update(bytes).digest('base64url')},${bytes.length}`;

const within = (folder, files) => files.map(file => ({...file, path: `${folder}/${file.path}`}));

function zip(files) {
  const archive = new ZipFile();
  for (const {path, bytes, isProgram} of files)
    archive.addBuffer(bytes, path, {mode: isProgram ? PROGRAM_MODE : FILE_MODE});
  archive.end();
  return buffer(archive.outputStream);
}

/**
 * Resolves to the wheel's name and bytes. A file is `{path, bytes, isProgram}`. `scripts` are installed on the PATH, and
 * `data` in the folder above them.
 */
export async function packWheel({name, version, summary, platformTag, scripts, data, licenses}) {
  const release = `${name}-${version}`;
  // Nothing in it is for Python to load, so any Python 3 may install it.
  const tag = `py3-none-${platformTag}`;
  const metadata = textFile('METADATA', [
    'Metadata-Version: 2.4',
    `Name: ${name}`,
    `Version: ${version}`,
    `Summary: ${summary}`,
    ...licenses.map(({path}) => `License-File: ${path}`),
  ]);
  const format = textFile('WHEEL', [
    'Wheel-Version: 1.0',
    `Generator: ${name} ${version}`,
    'Root-Is-Purelib: false',
    `Tag: ${tag}`,
  ]);
  const files = [
    ...within(`${release}.data/scripts`, scripts),
    ...within(`${release}.data/data`, data),
    ...within(`${release}.dist-info`, [...within('licenses', licenses), metadata, format]),
  ];
  const recordPath = `${release}.dist-info/RECORD`;
  const record = textFile(recordPath, [...files.map(recordLine), `${recordPath},,`]);
  return {name: `${release}-${tag}.whl`, bytes: await zip([...files, record])};
}
