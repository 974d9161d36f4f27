# `make docs` renders a copy of nbs/, which links to this file, so paths start there. Pages show their saved outputs.
project:
  type: website
  output-dir: _docs
  render: ["**/*.ipynb"]
  resources: [site/katex/]

execute:
  enabled: false

format:
  html:
    theme: [cosmo, site/theme.scss]
    toc: true
    tbl-colwidths: false
    grid:
      body-width: 900px
      margin-width: 180px
    code-overflow: wrap
    highlight-style: github
    html-math-method:
      method: katex
      url: /site/katex/

website:
  title: mvfd_cl2p
  page-navigation: true
  search:
    location: sidebar
    type: overlay
  sidebar:
    style: docked
    collapse-level: 1
    contents:
      - text: Quick start
        href: index.ipynb
      - section: Course
        contents:
          - guides/notation.ipynb
          - section: MVFD
            contents:
              - guides/mvfd.ipynb
              - components/fusion.ipynb
              - components/masking.ipynb
              - components/reconstruction.ipynb
              - components/cross_view_prediction.ipynb
              - components/mvfd/semantic_contrast.ipynb
              - components/label_loss.ipynb
              - components/mvfd/graph_disentangling.ipynb
              - components/mvfd/star_fusion.ipynb
              - course/mvfd_by_hand.ipynb
              - components/additions/distillation.ipynb
              - components/additions/label_completion.ipynb
              - components/additions/label_sets.ipynb
              - components/additions/kernels.ipynb
              - components/additions/pooling.ipynb
              - models/mvfd/network.ipynb
              - models/mvfd/terms.ipynb
              - models/mvfd/two_stages.ipynb
              - models/mvfd/one_stage.ipynb
              - models/mvfd/trials.ipynb
              - models/mvfd/votes.ipynb
              - models/mvfd/pool.ipynb
              - models/mvfd/settings.ipynb
              - models/mvfd/estimator.ipynb
              - experiments/mvfd.ipynb
          - section: CL2P
            contents:
              - guides/cl2p.ipynb
              - course/elbo.ipynb
              - components/cl2p/gaussian.ipynb
              - components/cl2p/experts.ipynb
              - course/best_prior.ipynb
              - components/cl2p/vamp_prior.ipynb
              - course/club_bound.ipynb
              - components/cl2p/club.ipynb
              - components/cl2p/curriculum.ipynb
              - course/cl2p_by_hand.ipynb
              - components/additions/row_graph.ipynb
              - components/additions/graph_loss.ipynb
              - components/additions/contrast.ipynb
              - components/additions/descriptors.ipynb
              - components/additions/descriptor_loss.ipynb
              - components/additions/neighbours.ipynb
              - models/cl2p/partners.ipynb
              - components/additions/joining.ipynb
              - models/cl2p/network.ipynb
              - models/cl2p/terms.ipynb
              - models/cl2p/trainer.ipynb
              - models/cl2p/validation.ipynb
              - models/cl2p/filling.ipynb
              - models/cl2p/clusters.ipynb
              - models/cl2p/settings.ipynb
              - models/cl2p/drawing.ipynb
              - models/cl2p/estimator.ipynb
              - experiments/cl2p.ipynb
      - section: Guides
        contents:
          - guides/own_data.ipynb
          - guides/files.ipynb
          - guides/raw_data.ipynb
          - guides/study.ipynb
          - guides/own_idea.ipynb
          - guides/own_method.ipynb
          - guides/sweeps.ipynb
      - section: Comparison methods
        contents:
          - guides/comparisons.ipynb
          - section: Classifiers
            contents: comparisons/classifiers/*.ipynb
          - section: Encoders
            contents: comparisons/encoders/*.ipynb
          - section: Shared parts
            contents: comparisons/parts/*.ipynb
          - comparisons/public_names.ipynb
      - section: Results
        contents:
          - results/scores.ipynb
          - results/suite.ipynb
          - results/clustering.ipynb
          - results/comparison_labels.ipynb
          - results/mvfd_main.ipynb
          - results/mvfd_studies.ipynb
          - results/cl2p_main.ipynb
          - results/cl2p_studies.ipynb
          - results/benchmark.ipynb
      - guides/defaults.ipynb
      - guides/departures.ipynb
      - guides/settings.ipynb
      - guides/reference.ipynb
      - guides/extending.ipynb
      - section: The rest of the library
        contents:
          - section: Data
            contents: data/*.ipynb
          - section: Readers
            contents: data/readers/*.ipynb
          - section: File formats
            contents: data/readers/formats/*.ipynb
          - section: Named data sets
            contents: data/benchmarks/*.ipynb
          - section: Features
            contents: features/*.ipynb
          - section: Raw columns
            contents: features/columns/*.ipynb
          - section: Pretrained encoders
            contents: features/pretrained/*.ipynb
          - section: Networks
            contents:
              - components/networks.ipynb
              - components/residual_network.ipynb
          - section: Evaluation
            contents: evaluation/*.ipynb
          - section: Training
            contents: training/*.ipynb
          - section: Estimators
            contents: models/*.ipynb
          - section: Baselines
            contents: models/baselines/*.ipynb
          - section: Clustering
            contents: models/clustering/*.ipynb
          - section: Findings
            contents: analysis/*.ipynb
          - section: Evaluating
            contents: analysis/evaluating/*.ipynb
          - section: Explaining
            contents: analysis/explaining/*.ipynb
          - section: Filling
            contents: analysis/filling/*.ipynb
          - section: Searching
            contents: analysis/searching/*.ipynb
          - section: Tasks
            contents: workflow/tasks/*.ipynb
          - section: Sweeps
            contents: workflow/sweeps/*.ipynb
          - section: Commands
            contents: workflow/commands/*.ipynb
          - section: Reports
            contents: workflow/reports/*.ipynb
          - section: Records and results
            contents: workflow/*.ipynb
          - public_names.ipynb
          - plot_style.ipynb
          - atomic.ipynb
