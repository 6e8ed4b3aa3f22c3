import {unmetNeeds} from './needs.ts';

export default function reportSkips() {
  const unmet = unmetNeeds()
    .map(need => `\n  - ${need}`)
    .join('');
  if (unmet === '') return undefined;
  if (process.env.RANKRUN_NO_SKIPS)
    throw new Error(`No test may be skipped, but this machine lacks:${unmet}`);
  return () => console.log(`Skipped the tests that need:${unmet}`);
}
