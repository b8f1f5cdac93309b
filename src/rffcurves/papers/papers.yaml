# What the report and the docs say of each paper. Its points are in <key>.csv.
#
# name          what a legend calls it
# title         the report's title, if this is the first paper that a run is held against
# has_formulas  whether the report's formulas are this paper's
# notes         what a reader of its verdicts must know

liao:
  name: Liao et al.
  citation: >-
    Z. Liao, R. Couillet and M. W. Mahoney, “A random matrix analysis of random Fourier features:
    beyond the Gaussian kernel, a precise phase transition, and the corresponding double descent”,
    NeurIPS 2020 (arXiv:2006.05013).
  title: "Random Fourier features: does the paper replicate?"
  has_formulas: true
  notes:
    - >-
      The paper does not say how it scales the images, so their mean ‖x‖² was fitted to these
      points. That is one fitted number for each figure. The fitted 0.784 and 1.568 are exactly p/n,
      the 784 pixels over n = 1,000 and 500, which is good evidence that they are the paper's.
    - >-
      We take each published error for a mean over 30 fresh draws from whole classes, and each δ
      for one draw. We chose this way of averaging after we had seen the points.

belkin:
  name: Belkin et al.
  citation: >-
    M. Belkin, D. Hsu, S. Ma and S. Mandal, “Reconciling modern machine-learning practice and the
    classical bias–variance trade-off”, PNAS 116(32), 2019 (arXiv:1812.11118).
  notes:
    - >-
      Their real fits are held against our theory and our fits, and their kernel machine against our
      kernel limit. Nothing was fitted. With one data draw, the intervals are assumed, not measured.

louart:
  name: Louart et al.
  citation: >-
    C. Louart, Z. Liao and R. Couillet, “A random matrix approach to neural networks”, Annals of
    Applied Probability 28(2), 2018 (arXiv:1702.05419).
  notes:
    - >-
      Their rows are fixed, so nothing is fitted, only the weights are drawn, and the theory has no
      noise at all.
    - >-
      Their theory for quadratic features is further from ours than the others. We infer that it was
      computed for Student-t weights, the default of their script, and not for its caption's normal
      ones.
