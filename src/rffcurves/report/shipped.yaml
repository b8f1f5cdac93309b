# The experiments of config.yaml. A caption says how to read a figure, and holds no result.
# Nor does it repeat a size, since the line under it lists those from the settings.
#
# paper      whose figure it is, as a key of papers/papers.yaml
# rereads    the experiment of which it is another reading
# captioned  in a ranking, the pair that the paper's caption names
# claims     the checks in claims.py that use it
# in_gallery whether the gallery shows it although it is built on request. The Makefile names it too.

fig01_kernel_correction:
  title: "Figure 1: the Gaussian kernel needs a correction"
  caption: &kernel_correction >-
    Training error against the penalty. Markers are simulated, lines are the paper's theory, and
    dashes are the classical prediction, which replaces the Gram matrix by the Gaussian kernel.
  paper: liao
  claims: [agreement, kernel_limit]

fig02_delta_vs_penalty:
  title: "Figure 2: the correction against the penalty"
  caption: >-
    The two terms δ that correct the kernel, against the penalty. The classical prediction is the
    case δ = 0.
  paper: liao

fig03_delta_vs_ratio:
  title: "Figure 3: the correction against N/n"
  caption: &delta_vs_ratio >-
    The two terms δ that correct the kernel, against the frequencies for each training sample. The
    dotted line marks 2N = n, where there are as many features as samples.
  paper: liao

fig04_double_descent:
  title: "Figure 4: double descent"
  caption: &double_descent >-
    Test error against the frequencies for each training sample. The dotted line marks 2N = n. A
    peak that leaves its panel has its height written at the top, with two standard errors. The
    axis is linear up to N/n = 1, and logarithmic above.
  paper: liao
  claims: [agreement, peak, interpolation]

fig05_noise:
  title: "Figure 5: testing on noisy training points"
  caption: >-
    The test points are the training points plus Gaussian noise of variance σ², at 2N = n. The
    paper shows the simulation only; the theory's curves are our addition.
  paper: liao
  claims: [agreement]

fig06_marchenko_pastur:
  title: "Figure 6: the Marchenko–Pastur law"
  caption: >-
    The eigenvalues of one sample covariance of standard Gaussian data, and their limiting density.
    The population's eigenvalues are all 1.
  paper: liao

fig07_resolvent:
  title: "Figure 7: the resolvent of a sample covariance"
  caption: >-
    aᵀQa for Q = (XᵀX/n + λI)⁻¹, standard Gaussian X and a unit vector a. The classical prediction
    1/(1 + λ) puts the population's covariance in the place of the sample's.
  paper: liao

fig08_fashion:
  title: "Figure 8, Fashion-MNIST: errors against the penalty"
  caption: &errors >-
    Training and test errors against the penalty. Markers are simulated, and lines are the theory.
  paper: liao
  claims: [agreement]

fig09_fashion:
  title: "Figure 9, Fashion-MNIST: the correction against N/n"
  caption: *delta_vs_ratio
  paper: liao

fig10_fashion:
  title: "Figure 10, Fashion-MNIST: double descent"
  caption: *double_descent
  paper: liao
  claims: [agreement]

fig08_kannada:
  title: "Figure 8, Kannada-MNIST: errors against the penalty"
  caption: *errors
  paper: liao
  claims: [agreement]

fig09_kannada:
  title: "Figure 9, Kannada-MNIST: the correction against N/n"
  caption: *delta_vs_ratio
  paper: liao

fig10_kannada:
  title: "Figure 10, Kannada-MNIST: double descent"
  caption: *double_descent
  paper: liao
  claims: [agreement]

belkin_double_descent:
  title: "Belkin et al.'s double descent, predicted"
  caption: >-
    Figure 2 of Belkin, Hsu, Ma and Mandal (2019): the minimum-norm fit to images of all ten
    digits, against the number of frequencies N. Their N counts real features, so it is our 2N.
    Thick lines are the theory, with nothing fitted to their curves. Dashes are the kernel machine,
    which the fit tends to as N grows. Markers are real fits, at the sizes where those are cheap.
    The theory does not predict the train error rate.
  paper: belkin

belkin_simulated:
  title: "Belkin et al.'s double descent, with a real fit at every size"
  caption: >-
    The same setting, with one real fit at each of the sizes that Belkin et al. plot. At 2N = n
    the theory is infinite, and a real fit is large and differs widely from one run to the next.
  paper: belkin
  in_gallery: true

louart_fig01:
  title: "Louart et al., Figure 1: Lipschitz activations"
  caption: &louart >-
    Training and test errors against the penalty, for fixed training and test images.
    Markers are simulated, and lines are the theory.
  paper: louart

louart_fig02:
  title: "Louart et al., Figure 2: activations that jump or grow fast"
  caption: *louart
  paper: louart

louart_fig04:
  title: "Louart et al., Figure 4: more ReLU features"
  caption: *louart
  paper: louart

triple_descent:
  title: Triple descent
  caption: >-
    Test error against the number of training rows n, on Gaussian rows of p columns with a noisy
    linear target, after d'Ascoli, Sagun and Biroli (2020). Linear features peak at n = p, and abs,
    which has no linear part, at n = N. tanh has both parts, and both peaks. Lines are the
    forecast, which averages over the rows, and the bars of the real fits count the rows' noise.

scaling_laws:
  title: Scaling laws in rows and in features
  caption: >-
    Test error on Gaussian rows whose spectrum and target both fall as power laws. Lines are the
    forecast from that known spectrum, and markers are real fits. More rows help until the features
    run out, and more features help until the rows do.

rows_and_features:
  title: More rows or more features?
  caption: >-
    The forecast test MSE of all ten digits, over the number of training rows and of features, from
    one small pilot. Where a contour is level, only more features help, and where it is upright,
    only more rows do. The dots are real fits, which the panel on the right holds against it.

full_mnist:
  title: All 60,000 images
  caption: >-
    The theory over N/n and the penalty, at Belkin et al.'s bandwidth. On the right it is held against
    one run of real fits, which all lie left of the dashed line. A fit at the peak is out of a laptop's
    reach, so there the map is a prediction alone. As N grows and the penalty falls, the fit tends to
    the kernel machine, for which the authors of EigenPro report a test error rate of 1.22%.
  in_gallery: true

more_data_can_hurt:
  title: More data can hurt
  caption: >-
    Test error against the number of training rows n, with the number of frequencies and the test
    rows fixed. Under a small penalty the error peaks at n = 2N, so more rows make the fit worse
    just before that point, and wrong labels raise the peak. The curve at the best penalty for each
    n shows what is left of it once the penalty is tuned.

theory_convergence:
  title: The theory against real fits as n grows
  caption: >-
    The theory's gap from real fits against the number of training rows n, with N growing in
    proportion. Above is the gap of a single fit, which holds that fit's own noise. Below is the gap
    of the mean fit, with its sign, which shows any bias of the theory. Both are shares of the mean fit.
  claims: [agreement, vanishing_gap]

phase_diagram:
  title: The phase diagram
  caption: >-
    The theory's test error over the whole plane of N/n and the penalty, with the best penalty for
    each N. Beside it is det Ω⁻¹, the determinant that the variance is divided by.

phase_transition:
  title: The phase transition up close
  caption: >-
    λδ, det Ω⁻¹ and the test error as the penalty falls, with the curve at λ = 0 itself. The last
    panel follows the test error at 2N = n.
  claims: [order_of_delta, divergence]

bias_variance:
  title: Bias, variance and the classification error
  caption: >-
    The test MSE is a squared bias plus a variance over the random frequencies. Below them is the
    share of test images that are misclassified. The simulated split comes from the spread of the
    runs within each data draw.

gram_spectrum:
  title: The spectrum of the Gram matrix
  caption: >-
    The eigenvalues of the features' Gram matrix that are not 0: a histogram of real features under
    the predicted density. The last panel follows the least of them as N grows. The theory's edge
    touches 0 at 2N = n, which is why a fit with a small penalty is unstable there.

kernel_convergence:
  title: The Gram matrix against the kernel
  caption: >-
    n and N grow at a fixed ratio. Left: the Gram matrix's error as an estimate of the kernel, in its
    worst entry and its worst direction. Middle: the relative gap of one run's tr Q/n. Its gap from
    the runs' mean is noise, and what its gap from Theorem 1 has beyond that is bias. Right: two
    controls that differ only in whether their columns grow with n, as the theorem assumes.
  claims: [spectral_norm, resolvent]

audit_fig01_1v7:
  title: Figure 1 with other classes
  caption: *kernel_correction
  paper: liao
  rereads: fig01_kernel_correction

audit_fig04_8v9:
  title: A panel of Figure 4 with other classes
  caption: *double_descent
  paper: liao
  rereads: fig04_double_descent

ranking_fig01:
  title: Figure 1 with every pair of digits
  caption: &ranking >-
    The theory alone, for each pair of digits, which the audit ranks by their deviation
    from the published theory. The figure draws an even choice of them, and the table has them all.
  paper: liao
  captioned: 3 v 7
  rereads: fig01_kernel_correction

ranking_fig04:
  title: Figure 4 at λ = 1 with every pair of digits
  caption: *ranking
  paper: liao
  captioned: 3 v 7
  rereads: fig04_double_descent
