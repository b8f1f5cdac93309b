# yaml-language-server: $schema=workflow/config.schema.json
# docs/config.md explains every key. To add your own experiments, edit this file, or put only
# your changes in another and pass it with --configfile.

seed: 0
data_source: auto # Read images from data_dir if set, else the shipped ones, else download them.
data_dir: null # A folder with your copy of mnist/, fashion-mnist/ or kannada-mnist/.

# The experiments that a run builds. The others are built on request: rffcurves reproduce NAME
build:
  - belkin_double_descent
  - fig01_kernel_correction
  - fig02_delta_vs_penalty
  - fig03_delta_vs_ratio
  - fig04_double_descent
  - fig05_noise
  - fig06_marchenko_pastur
  - fig07_resolvent
  - fig08_fashion
  - fig09_fashion
  - fig10_fashion
  - louart_fig01
  - louart_fig02
  - louart_fig04
  - triple_descent
  - scaling_laws
  - rows_and_features
  - more_data_can_hurt
  - phase_diagram
  - phase_transition
  - gram_spectrum
  - bias_variance
  - kernel_convergence
  - theory_convergence
  - audit_fig01_1v7
  - audit_fig04_8v9

experiments:
  # The paper's figures. The paper does not say how it scales the images, so we fitted squared_norm
  # to its plotted points. The values 0.784 and 1.568 are the 784 pixels divided by n_train.
  # `extends` inherits every key but `published`, which holds the paper's points.
  fig01_kernel_correction:
    dataset: mnist
    classes: [3, 7]
    n_train: 1000
    n_frequencies: [250, 500, 1000, 2000]
    penalty: {log10: [-4, 2], points: 25}
    dense: penalty
    data_draws: 30
    accuracy: rough
    plot: {x: penalty, y: train_mse}
    published: {points: liao, where: {figure: 1}}

  fig02_delta_vs_penalty:
    dataset: mnist
    classes: [3, 7]
    n_train: 1000
    squared_norm: 0.784
    n_frequencies: [250, 1000, 4000, 16000]
    penalty: {log10: [-4, 2], points: 25}
    sources: [theory]
    dense: penalty
    data_draws: 3 # δ hardly depends on the draw.
    accuracy: rough
    plot: {x: penalty, y: [delta_cos, delta_sin]}
    published: {points: liao, where: {figure: 2}}

  fig03_delta_vs_ratio:
    extends: fig02_delta_vs_penalty
    ratio: {log10: [-3, 2], points: 21}
    penalty: [1e-7, 1e-3, 1, 10]
    dense: ratio
    plot: {x: ratio}
    published: {points: liao, where: {figure: 3}}

  fig04_double_descent:
    dataset: mnist
    classes: [3, 7]
    n_train: 500
    squared_norm: 1.568
    ratio: [{linear: [0, 1], points: 21}, {linear: [1.5, 5], points: 8}]
    penalty: [1e-7, 1e-3, 1, 10]
    sources: [theory, simulation]
    dense: ratio
    data_draws: 30
    accuracy: rough
    plot: {x: ratio, y: test_mse, x_scale: compressed, y_scale: linear, y_limits: [0, 1]}
    published: {points: liao, where: {figure: 4}}

  fig05_noise:
    dataset: mnist
    classes: [3, 7]
    n_train: 1024
    n_frequencies: 512
    penalty: [1e-7, 1e-3, 1, 10]
    noise_variance: {log10: [-10, 1], points: 56}
    sources: [theory, simulation]
    data_draws: 30
    accuracy: rough
    plot: {x: noise_variance, y: [test_mse, train_mse]}
    published: {points: liao, where: {figure: 5}}

  fig06_marchenko_pastur:
    kind: marchenko_pastur
    dimension: 512
    n_train: 51200

  fig07_resolvent:
    kind: resolvent
    dimension: 512
    n_train: [5120, 1024]
    penalty: {linear: [0.01, 0.5], points: 25}

  fig08_fashion:
    dataset: fashion-mnist
    classes: [5, 6]
    n_train: 1024
    n_frequencies: [256, 512]
    penalty: {log10: [-4, 2], points: 25}
    sources: [theory, simulation]
    dense: penalty
    data_draws: 30
    accuracy: rough
    plot: {x: penalty, y: [test_mse, train_mse]}
    published: {points: liao, where: {figure: 8, dataset: fashion-mnist}}

  fig09_fashion:
    extends: fig03_delta_vs_ratio
    dataset: fashion-mnist
    classes: [8, 9]
    penalty: [1e-7, 1e-3]
    published: {points: liao, where: {figure: 9, dataset: fashion-mnist}}

  fig10_fashion:
    extends: fig04_double_descent
    dataset: fashion-mnist
    classes: [8, 9]
    penalty: [1e-7, 1e-3]
    published: {points: liao, where: {figure: 10, dataset: fashion-mnist}}

  # The Kannada-MNIST halves of Figures 8 to 10 need a download, so they are built on request.
  fig08_kannada:
    extends: fig08_fashion
    dataset: kannada-mnist
    published: {points: liao, where: {figure: 8, dataset: kannada-mnist}}

  fig09_kannada:
    extends: fig09_fashion
    dataset: kannada-mnist
    published: {points: liao, where: {figure: 9, dataset: kannada-mnist}}

  fig10_kannada:
    extends: fig10_fashion
    dataset: kannada-mnist
    published: {points: liao, where: {figure: 10, dataset: kannada-mnist}}

  # Figure 2 of Belkin et al. (2019), with their settings and nothing fitted. They count features,
  # and each of our frequencies gives two, so their N is our 2N.
  belkin_double_descent:
    dataset: mnist
    classes: all
    n_train: 10000
    test_split: test
    divide_by: 255
    gamma: 0.02
    n_frequencies:
      [100, {linear: [250, 1500], points: 6}, {linear: [2500, 7000], points: 10}, 10000, 20000, 30000]
    penalty: 0
    method: iterative
    dense: n_frequencies
    data_draws: 1
    runs: 1
    simulate_up_to: 1500
    plot:
      x: n_frequencies
      y: [test_error_rate, train_error_rate, test_mse, train_mse, coef_norm]
      y_scale: linear
    published: belkin

  # These two take minutes, so they are built on request.
  belkin_simulated: {extends: belkin_double_descent, simulate_up_to: null, published: belkin}

  full_mnist:
    extends: belkin_double_descent
    n_train: 60000
    n_test: 10000
    ratio: {log10: [-2.30103, 0.66897], points: 100} # One point falls on 2N = n.
    penalty: {log10: [-4, 1], points: 20}
    dense: null
    simulate_up_to: 3000
    plot: {style: map, x: ratio, y: [test_mse, test_error_rate], best: penalty}

  # Figures 1, 2 and 4 of Louart et al. (2018). Their rows are fixed, so only the weights are drawn.
  louart_fig01:
    dataset: mnist
    classes: [7, 9]
    pool_size: 512
    n_train: 1024
    test_split: test
    test_pool_size: 512
    test_scaling: own
    n_frequencies: 512
    penalty: {log10: [-4, 2], points: 25}
    sources: [theory, simulation]
    data_draws: 1
    runs: 10
    dense: penalty
    sweep: {features: [linear, erf, abs, relu]}
    plot: {x: penalty, y: [test_mse, train_mse], panels: features}
    published: {points: louart, where: {figure: 1}}

  louart_fig02:
    extends: louart_fig01
    sweep: {features: [sign, step, quadratic]}
    published: {points: louart, where: {figure: 2}}

  louart_fig04:
    extends: louart_fig01
    features: relu
    n_frequencies: [256, 512, 1024, 2048, 4096]
    plot: {lines: n_frequencies}
    published: {points: louart, where: {figure: 4}}

  # Our own experiments, which go beyond the paper's figures.
  triple_descent:
    dataset: gaussian
    dimension: 50
    teacher: linear
    label_noise: 4
    n_test: 500
    n_frequencies: 500
    penalty: 1e-4
    sources: [forecast, simulation]
    pilot_rows: 1024
    runs: 6
    data_draws: 6
    dense: n_train
    sweep:
      features: [linear, tanh, abs]
      n_train: {log10: [1, 3], points: 21}
    plot: {x: n_train, lines: features, y: test_mse, y_limits: [0.1, 3000]}

  scaling_laws: # The spectrum is known, so the forecast needs no pilot.
    dataset: gaussian
    dimension: 3000
    decay: 1.5
    teacher_decay: 2
    features: linear
    n_test: 300
    n_frequencies: [10, 40, 160, 640, inf]
    alpha: 3e-3
    sources: [forecast, simulation]
    runs: 8
    data_draws: 8
    dense: n_train
    sweep: {n_train: [16, 64, 256, 1024]}
    plot: {style: both_ways, x: n_train, lines: n_frequencies, y: test_mse}

  rows_and_features:
    dataset: mnist
    classes: all
    features: relu
    test_split: test
    n_test: 10000
    n_frequencies: [30, 200, 1000, 2400]
    simulate_up_to: 1000
    alpha: 0.01
    sources: [forecast, simulation]
    pilot_rows: 4000
    data_draws: 1
    runs: 1
    dense: n_train
    sweep: {n_train: [100, 10000, 60000]}
    plot: {style: map, x: n_train, y: test_mse}

  more_data_can_hurt:
    dataset: mnist
    classes: [3, 7]
    n_test: 500
    n_frequencies: 100
    penalty: [1e-6, 1e-3, 3]
    sources: [theory, simulation]
    runs: 15
    dense: penalty
    sweep:
      n_train: # The values are closest together at n = 2N = 200, where the error peaks.
        - {log10: [1.7, 2.1], points: 6}
        - {linear: [140, 176], points: 4}
        - {linear: [185, 215], points: 7}
        - {linear: [226, 262], points: 3}
        - {log10: [2.46, 2.9], points: 7}
      label_noise: [0, 0.2]
    plot: {x: n_train, lines: penalty, panels: label_noise, y: test_mse, best: penalty}

  phase_diagram:
    dataset: mnist
    classes: [3, 7]
    n_train: 1000
    ratio: {log10: [-1.80103, 1.16897], points: 100} # One point falls on 2N = n.
    penalty: {log10: [-6, 2], points: 100}
    sources: [theory]
    plot: {style: phase_diagram}

  phase_transition:
    dataset: mnist
    classes: [3, 7]
    n_train: 500
    ratio: [{linear: [0.05, 1], points: 96}, {linear: [0.48, 0.52], points: 81}]
    penalty: [0, {log10: [-7, -1], points: 7}]
    sources: [theory]
    plot: {style: phase_transition}

  gram_spectrum:
    kind: gram_spectrum
    dataset: mnist
    classes: [3, 7]
    n_train: 500
    ratio: [0.25, 0.5, 2]
    runs: 10

  bias_variance:
    dataset: mnist
    classes: [3, 7]
    n_train: 500
    ratio: [{log10: [-1.5, 0.7], points: 23}, 0.45, 0.55]
    penalty: [1e-5, 1e-2, 1]
    sources: [theory, simulation]
    dense: ratio
    plot: {x: ratio, y: [test_bias_squared, test_variance, test_error_rate]}

  kernel_convergence:
    kind: kernel_convergence
    dataset: mnist
    classes: [3, 7]
    n_train: [64, 128, 256, 512, 1024]
    ratio: 0.5
    penalty: 0.01
    runs: 60

  theory_convergence:
    dataset: mnist
    classes: [3, 7]
    n_test: 400
    ratio: [0.25, 1]
    penalty: [1e-3, 1]
    sources: [theory, simulation]
    runs: 48
    sweep: {n_train: [48, 96, 192, 384, 768]}
    plot: {style: gap, x: n_train, lines: ratio, panels: penalty, y: [test_mse, train_mse]}

  # We infer that Figure 1 shows 1 v 7, and Figure 4 at λ = 1 shows 8 v 9, and not the 3 v 7 of
  # their captions. See docs/replication.md.
  audit_fig01_1v7:
    extends: fig01_kernel_correction
    classes: [1, 7]
    published: {points: liao, where: {figure: 1}}

  audit_fig04_8v9:
    extends: fig04_double_descent
    classes: [8, 9]
    penalty: 1
    published: {points: liao, where: {figure: 4, penalty: 1}}

  # The same two plots with all 45 pairs of digits. They take minutes, so they are built on request.
  ranking_fig01:
    extends: fig01_kernel_correction
    n_test: 10 # The figure has no test error.
    sources: [theory]
    data_draws: 20
    dense: null
    sweep: &all_pairs
      classes: [
        [0, 1], [0, 2], [0, 3], [0, 4], [0, 5], [0, 6], [0, 7], [0, 8], [0, 9],
        [1, 2], [1, 3], [1, 4], [1, 5], [1, 6], [1, 7], [1, 8], [1, 9],
        [2, 3], [2, 4], [2, 5], [2, 6], [2, 7], [2, 8], [2, 9],
        [3, 4], [3, 5], [3, 6], [3, 7], [3, 8], [3, 9],
        [4, 5], [4, 6], [4, 7], [4, 8], [4, 9],
        [5, 6], [5, 7], [5, 8], [5, 9],
        [6, 7], [6, 8], [6, 9],
        [7, 8], [7, 9],
        [8, 9]]
    plot: {lines: n_frequencies, panels: classes}
    published: {points: liao, where: {figure: 1, source: theory}, ranks: classes}

  ranking_fig04:
    extends: audit_fig04_8v9
    sources: [theory]
    dense: null
    sweep: *all_pairs
    plot: {panels: classes}
    published: {points: liao, where: {figure: 4, penalty: 1, source: theory}, ranks: classes}
