# launch batch --nproc-per-node 2 examples/sweep.yaml
tasks:
  - name: lr-{lr}-seed-{seed}
    command: echo "lr {lr}, seed {seed}, on slot $LAUNCH_SLOTS" | tee result.txt
    matrix: {lr: [1e-3, 3e-4], seed: [1, 2]}
    outputs: [result.txt]
    retries: 1
