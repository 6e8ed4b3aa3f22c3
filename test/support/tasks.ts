/** A task file that both engines must treat alike. */
export const EVERY_ENDING = `
tasks:
  - name: say-{word}
    command: printf '%s|' {word} "in {word}" '{word}' "$GREETING" > said.txt; echo $LAUNCH_TASK; echo note >&2
    matrix: {word: [1e-3, "a  $(touch hacked) 'b' \\"c\\""]}
    env: {GREETING: hello}
    outputs: [said.txt]
  - {name: reads, command: [cat, data/in.txt], inputs: [data], devices: 0}
  - {name: wide, command: "echo $LAUNCH_SLOTS", devices: 2, priority: 5}
  - {name: flaky, command: '[ $LAUNCH_ATTEMPT = 1 ]', retries: 1}
  - {name: exits, command: "echo why >&2; exit 3"}
  - {name: crashes, command: kill -s SEGV $$}
  - {name: slow, command: sleep 1000, timeout: 1s}
  - {name: greedy, command: [python3, -c, "import time; kept = b'x' * 300_000_000; time.sleep(3)"], memory: 100M}
  - {name: no-input, command: "true", inputs: [absent.txt]}
  - {name: no-shared-input, command: "true", inputs: [/absent.txt]}
  - {name: no-output, command: "true", outputs: [never.txt]}
  - {name: hopeless, command: exit 4, retries: 2}
`;

export const HOSTILE_WORD = `a  $(touch hacked) 'b' "c"`;

export const EVERY_ENDING_RESULTS = [
  {name: 'say-1e-3', state: 'succeeded', exitCode: 0, reason: null, attempts: 1},
  {name: `say-${HOSTILE_WORD}`, state: 'succeeded'},
  {name: 'reads', state: 'succeeded'},
  {name: 'wide', state: 'succeeded'},
  {name: 'flaky', state: 'succeeded', attempts: 2},
  {name: 'exits', state: 'failed', reason: 'exit code', exitCode: 3},
  {name: 'crashes', state: 'failed', reason: 'signal', exitCode: 139},
  {name: 'slow', state: 'failed', reason: 'time limit'},
  {name: 'greedy', state: 'failed', reason: 'resources exceeded'},
  {name: 'no-input', state: 'failed', reason: 'input missing'},
  {name: 'no-shared-input', state: 'failed', reason: 'input missing'},
  {name: 'no-output', state: 'failed', reason: 'output missing', detail: 'never.txt'},
  {name: 'hopeless', state: 'failed', reason: 'retries used up', exitCode: 4, attempts: 3},
];
