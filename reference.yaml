# What `make reference` runs: the `cpu` preset, with an attack on one defence in place of three,
# and sweeps of the tangent space in place of gamma's.
preset: cpu
per_dataset:
  fashion_mnist:
    defences: { aimed: { centred_tsp: null, log_odds_tsp: null } }
    sweeps: { gamma: null, dim: [10, 30, 100], neighbours: [50, 200, 400] }
