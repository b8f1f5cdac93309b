title: What release 3 added
seed: 3
build: [judged, child, figure, two_files, maps, generated, clusters, spectrum]
experiments:
  judged:
    dataset: mnist
    classes: [3, 7]
    n_train: 40
    n_frequencies: [8, 20, 80]
    penalty: 0.01
    sources: [theory, simulation]
    plot: {y: test_mse}
    published:
      points: points.csv
      where: {figure: 1}
      protocol: {pool_size: 300, data_draws: 4, runs: 6, accuracy: rough}
  child: {extends: judged, sources: [theory]}
  figure: {extends: fig04_double_descent, n_train: 30, ratio: [0.25, 1], penalty: 1, runs: 3, dense: null}
  two_files:
    dataset: flats.csv
    test_dataset: new_flats.csv
    target: price
    keep_case: true
    n_train: 60
    n_test: 20
    n_frequencies: [10, 100]
    penalty: 0.01
    runs: 6
    plot: {y: test_mse}
    published: flat_points.csv
  maps:
    dataset: mnist
    classes: [8, 9]
    pool_size: 20
    test_dataset: fashion-mnist
    test_pool_size: 15
    test_scaling: own
    n_train: 40
    n_test: 30
    n_frequencies: [10, 80]
    penalty: 0.01
    runs: 2
    data_draws: 1
    sweep: {features: [relu, tanh]}
    plot: {x: n_frequencies, lines: features, y: [test_mse, degrees_of_freedom]}
  generated:
    dataset: gaussian
    dimension: 20
    decay: 0.5
    teacher: tanh
    label_noise: 0.1
    features: erf
    n_test: 30
    n_frequencies: 25
    penalty: [1e-3, 0.1, 1]
    runs: 2
    data_draws: 2
    sweep: {n_train: [15, 50]}
    plot: {x: n_train, y: test_mse, best: penalty}
  clusters:
    dataset: gaussian
    dimension: 30
    separation: 0.5
    n_train: 40
    ratio: [0.2, 1, 3]
    penalty: [0.01, 1]
    sources: [theory]
    data_draws: 1
    plot: {style: map, y: test_error_rate}
  spectrum: {kind: gram_spectrum, dataset: mnist, classes: [3, 7], n_train: 20, ratio: 2, runs: 1, bins: 5}
