seed: 3
build: [pair, noisy, swept, flats, rooms, law, resolvent, convergence, digits, sizes, figure]
experiments:
  pair:
    dataset: MNIST
    classes: [7, 3]
    n_train: 61
    n_test: 40
    n_frequencies: [0, 10, 30, 90]
    penalty: [0, 1e-7, {log10: [-2, 0], points: 2}]
    runs: 6
    data_draws: 2
    plot: {x: n_frequencies, y: [test_bias_squared, test_variance], y_scale: linear}
  noisy:
    extends: fig05_noise
    dataset: fashion-mnist
    classes: [5, 6]
    n_train: 40
    n_frequencies: 20
    penalty: [1e-3, 1]
    noise_variance: [0, 0.01, 1]
    features: phase
    runs: 2
    data_draws: 1
    points_per_job: 3
  swept:
    dataset: mnist
    classes: [1, 8]
    pool_size: 100
    squared_norm: 2
    n_train: 30
    ratio: [0.25, 2]
    penalty: 0.1
    runs: 1
    data_draws: 1
    sweep: {kernel: [laplacian, cauchy], gamma: [0.05]}
  flats:
    dataset: flats.csv
    target: price
    drop: district
    delimiter: ";"
    decimal: ","
    encoding: utf-8
    header_row: 1
    n_train: 50
    n_test: 30
    ratio: [0.2, 3]
    penalty: [1e-3, 1]
    runs: 2
    data_draws: 1
  rooms: {extends: flats, target: district, drop: null, task: classification, plot: {y: test_error_rate}}
  law: {kind: marchenko_pastur, dimension: 10, n_train: [40, 100], bins: 5}
  resolvent: {kind: resolvent, dimension: 10, n_train: 40, penalty: [0.1, 1], runs: 3}
  convergence: {extends: kernel_convergence, n_train: [16, 32], runs: 4}
  digits:
    dataset: mnist
    classes: all
    n_train: 80
    n_test: 50
    test_split: test
    divide_by: 255
    gamma: scale
    n_frequencies: [10, 30, 200]
    penalty: 0.01
    method: iterative
    tolerance: 0.05
    simulate_up_to: 30
    runs: 1
    data_draws: 1
    plot: {y: [test_error_rate, coef_norm], title: Ten digits, size: [6, 4]}
  sizes:
    extends: more_data_can_hurt
    n_test: 30
    n_frequencies: 15
    runs: 3
    dense: null
    sweep: {n_train: [20, 50], label_noise: [0, 0.2]}
  figure: {extends: fig04_double_descent, n_train: 40, ratio: [0.25, 1], penalty: [1e-3], runs: 3}
