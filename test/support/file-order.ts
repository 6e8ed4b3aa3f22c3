import {BaseSequencer, type TestSpecification} from 'vitest/node';

const SLOW_FOLDERS = ['/test/simulation/', '/test/system/', '/test/end-to-end/'];

/**
 * The slow folders take turns, as system tests mostly compute and end-to-end tests mostly wait. The quick files come
 * last, so that all workers end together. Vitest alone would go by size, and a short file can take minutes.
 */
export class FileOrder extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const largestFirst = await super.sort(files);
    const turns = new Map(
      SLOW_FOLDERS.flatMap(folder =>
        largestFirst
          .filter(({moduleId}) => moduleId.includes(folder))
          .map((file, turn) => [file, turn] as const),
      ),
    );
    const turnOf = (file: TestSpecification) => turns.get(file) ?? files.length;
    return largestFirst.sort((a, b) => turnOf(a) - turnOf(b));
  }
}
