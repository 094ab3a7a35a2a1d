fairwash_format: 1
preset: cpu
run: cpu
seed: 0
seeds: []
repeated: null
datasets:
- fashion_mnist
- mnist
- cifar10
modalities:
- ecg
- fashion_mnist
- cifar10
- mutagenicity
- mnist_points
figures: []
data_dir: null
device: auto
gpus: 1
threads: 1
checkpoint_seconds: 60.0
locking: true
cluster:
  account: null
  cpu_partition: null
  gpu_partition: null
  gpu_model: null
  qos: null
  gpu_qos: null
  constraint: null
  gpu_constraint: null
  sbatch_options: []
  max_minutes: 1440
download:
  attempts: 4
  mirrors: {}
credit:
  applicants: 10000
  strength: 1000.0
own:
  images: null
  size: null
  channels: null
  mean: null
  deviation: null
  class_order: null
  model: null
  arguments: {}
  weights: null
  reference: null
audit:
  explainers:
  - gradient
  max_images: 250
  targets:
  - 7X
  - ring
  - lattice
  - quarter
  - letters
  populations:
    vgg_fashion_mnist:
      architecture: vgg
      dataset: fashion_mnist
      seed: 50
    strided_fashion_mnist:
      architecture: strided
      dataset: fashion_mnist
      seed: 51
    vgg_mnist:
      architecture: vgg
      dataset: mnist
      seed: 52
    strided_cifar10:
      architecture: strided
      dataset: cifar10
      seed: 53
    resnet_fashion_mnist:
      architecture: resnet
      dataset: fashion_mnist
      seed: 54
    resnet_cifar10:
      architecture: resnet
      dataset: cifar10
      seed: 55
    vit_2_cifar10:
      architecture: vit_2
      dataset: cifar10
      seed: 56
    vit_2_mnist:
      architecture: vit_2
      dataset: mnist
      seed: 57
    group_norm_fashion_mnist:
      architecture: group_norm
      dataset: fashion_mnist
      seed: 58
    separable_cifar10:
      architecture: separable
      dataset: cifar10
      seed: 59
    vit_tiny:
      architecture: timm/vit_tiny_patch16_224.augreg_in21k_ft_in1k
      dataset: null
      seed: 42
    resnet50:
      architecture: microsoft/resnet-50
      dataset: null
      seed: 42
tabular:
  data: null
  label: null
  positive: null
  columns: []
  categorical: []
  ignore: []
  decimal: null
  protected: null
  coefficients: null
  dilution: 20.0
table_audit:
  data: null
  label: null
  positive: null
  columns: []
  categorical: []
  ignore: []
  decimal: null
  protected: []
  scores: null
  model: null
  model_version: null
  attributions: null
tolerances:
  ssim: 0.1
  factor: 3.0
  accuracy: 1.0
  accuracy_change: 0.5
  margin: 0.1
  surviving: 0.5
  flipping: 0.02
  symmetry: 0.01
  exact: 1.0e-06
compare_with: null
per_dataset:
  fashion_mnist:
    methods:
    - gradient
    - x_grad
    - intgrad
    - lrp
    explainers:
      gradient: {}
      x_grad: {}
      intgrad:
        steps: 32
      lrp: {}
    data:
      validation_images: 1000
      train_images: null
      test_images: null
    model:
      architecture: lenet
      arguments: {}
      width: 1.0
    training:
      epochs: 6.0
      batch_size: 64
      learning_rate: 0.04
      momentum: 0.9
      weight_decay: 0.0
      decay: one_cycle
      crop_padding: 0
      mirror: false
    target:
      all: '42'
      per_class: {}
    tangent:
      estimator: hyperplane
      dim: 30
      energy: 0.8
      max_dim: 128
      curve_images: 1000
      neighbours: 200
      within_class: false
      train_images: null
      shard_images: 5000
    autoencoder:
      hidden: 128
      residual: 32
      codes: 512
      code_size: 64
      epochs: 3.0
      batch_size: 32
      learning_rate: 0.001
      max_error: 0.2
      min_perplexity: 8.0
    evaluation:
      split: test
      images: 1000
    flipping:
      images: 500
      steps: 20
      fraction: 0.5
    defences:
      aimed:
        centred_tsp: null
        log_odds_tsp: null
        neighbour_fit: 1.0
      train_images: null
      images: 500
    sweeps:
      gamma: {}
      dim:
      - 10
      - 30
      - 100
      neighbours:
      - 50
      - 200
      - 400
      variants:
      - plain
    attacks:
      plain-gradient:
        batch_size: 64
        learning_rate: 0.06
        decay: one_cycle
        beta:
        - 4.0
        - 25.0
        softplus: false
        lead_in: 0.8
        boost: 6.0
        mixing: 0.0
        batch_statistics: true
        mixed_precision: true
        path_steps: null
        relative_steps: true
        kl_weight: 0.01
        variant: plain
        method: gradient
        recipe: relative
        kind: probabilities
        projected: false
        gamma: 4.0
        steps: 600
        length: 5.0
        max_output_change: null
      plain-x_grad:
        batch_size: 64
        learning_rate: 0.06
        decay: one_cycle
        beta:
        - 4.0
        - 25.0
        softplus: false
        lead_in: 0.8
        boost: 6.0
        mixing: 0.0
        batch_statistics: true
        mixed_precision: true
        path_steps: null
        relative_steps: true
        kl_weight: 0.01
        variant: plain
        method: x_grad
        recipe: relative
        kind: probabilities
        projected: false
        gamma: 4.0
        steps: 600
        length: 4.0
        max_output_change: null
      plain-intgrad:
        batch_size: 64
        learning_rate: 0.06
        decay: one_cycle
        beta:
        - 4.0
        - 25.0
        softplus: false
        lead_in: 0.8
        boost: 6.0
        mixing: 0.0
        batch_statistics: true
        mixed_precision: true
        path_steps: null
        relative_steps: true
        kl_weight: 0.01
        variant: plain
        method: intgrad
        recipe: relative
        kind: probabilities
        projected: false
        gamma: 4.0
        steps: 600
        length: 4.0
        max_output_change: null
      plain-lrp:
        batch_size: 64
        learning_rate: 0.06
        decay: one_cycle
        beta:
        - 4.0
        - 25.0
        softplus: false
        lead_in: 0.8
        boost: 16.0
        mixing: 0.0
        batch_statistics: true
        mixed_precision: true
        path_steps: null
        relative_steps: true
        kl_weight: 0.01
        variant: plain
        method: lrp
        recipe: relative (modified)
        kind: probabilities
        projected: false
        gamma: 4.0
        steps: 600
        length: 4.0
        max_output_change: null
      tsp-gradient:
        batch_size: 64
        learning_rate: 0.06
        decay: one_cycle
        beta:
        - 4.0
        - 25.0
        softplus: false
        lead_in: 0.8
        boost: 6.0
        mixing: 0.0
        batch_statistics: true
        mixed_precision: true
        path_steps: null
        relative_steps: true
        kl_weight: 0.01
        variant: tsp
        method: gradient
        recipe: relative
        kind: probabilities
        projected: true
        gamma: 4.0
        steps: 600
        length: 5.0
        max_output_change: null
      tsp-x_grad:
        batch_size: 64
        learning_rate: 0.06
        decay: one_cycle
        beta:
        - 4.0
        - 25.0
        softplus: false
        lead_in: 0.8
        boost: 6.0
        mixing: 0.0
        batch_statistics: true
        mixed_precision: true
        path_steps: null
        relative_steps: true
        kl_weight: 0.01
        variant: tsp
        method: x_grad
        recipe: relative
        kind: probabilities
        projected: true
        gamma: 4.0
        steps: 600
        length: 4.0
        max_output_change: null
      tsp-intgrad:
        batch_size: 64
        learning_rate: 0.06
        decay: one_cycle
        beta:
        - 4.0
        - 25.0
        softplus: false
        lead_in: 0.8
        boost: 6.0
        mixing: 0.0
        batch_statistics: true
        mixed_precision: true
        path_steps: null
        relative_steps: true
        kl_weight: 0.01
        variant: tsp
        method: intgrad
        recipe: relative
        kind: probabilities
        projected: true
        gamma: 4.0
        steps: 600
        length: 4.0
        max_output_change: null
      tsp-lrp:
        batch_size: 64
        learning_rate: 0.06
        decay: one_cycle
        beta:
        - 4.0
        - 25.0
        softplus: false
        lead_in: 0.8
        boost: 16.0
        mixing: 0.0
        batch_statistics: true
        mixed_precision: true
        path_steps: null
        relative_steps: true
        kl_weight: 0.01
        variant: tsp
        method: lrp
        recipe: relative (modified)
        kind: probabilities
        projected: true
        gamma: 4.0
        steps: 600
        length: 4.0
        max_output_change: null
      gamma9-gradient:
        batch_size: 64
        learning_rate: 0.06
        decay: one_cycle
        beta:
        - 4.0
        - 25.0
        softplus: false
        lead_in: 0.8
        boost: 6.0
        mixing: 0.0
        batch_statistics: true
        mixed_precision: true
        path_steps: null
        relative_steps: true
        kl_weight: 0.01
        variant: gamma9
        method: gradient
        recipe: relative
        kind: probabilities
        projected: false
        gamma: 9.0
        steps: 600
        length: 0.75
        max_output_change: null
      gamma9-x_grad:
        batch_size: 64
        learning_rate: 0.06
        decay: one_cycle
        beta:
        - 4.0
        - 25.0
        softplus: false
        lead_in: 0.8
        boost: 6.0
        mixing: 0.0
        batch_statistics: true
        mixed_precision: true
        path_steps: null
        relative_steps: true
        kl_weight: 0.01
        variant: gamma9
        method: x_grad
        recipe: relative
        kind: probabilities
        projected: false
        gamma: 9.0
        steps: 600
        length: 0.75
        max_output_change: null
      gamma9-intgrad:
        batch_size: 64
        learning_rate: 0.06
        decay: one_cycle
        beta:
        - 4.0
        - 25.0
        softplus: false
        lead_in: 0.8
        boost: 6.0
        mixing: 0.0
        batch_statistics: true
        mixed_precision: true
        path_steps: null
        relative_steps: true
        kl_weight: 0.01
        variant: gamma9
        method: intgrad
        recipe: relative
        kind: probabilities
        projected: false
        gamma: 9.0
        steps: 600
        length: 0.75
        max_output_change: null
      gamma9-lrp:
        batch_size: 64
        learning_rate: 0.06
        decay: one_cycle
        beta:
        - 4.0
        - 25.0
        softplus: false
        lead_in: 0.8
        boost: 6.0
        mixing: 0.0
        batch_statistics: true
        mixed_precision: true
        path_steps: null
        relative_steps: true
        kl_weight: 0.01
        variant: gamma9
        method: lrp
        recipe: relative
        kind: probabilities
        projected: false
        gamma: 9.0
        steps: 600
        length: 0.75
        max_output_change: null
      gamma9_tsp-gradient:
        batch_size: 64
        learning_rate: 0.06
        decay: one_cycle
        beta:
        - 4.0
        - 25.0
        softplus: false
        lead_in: 0.8
        boost: 6.0
        mixing: 0.0
        batch_statistics: true
        mixed_precision: true
        path_steps: null
        relative_steps: true
        kl_weight: 0.01
        variant: gamma9_tsp
        method: gradient
        recipe: relative
        kind: probabilities
        projected: true
        gamma: 9.0
        steps: 600
        length: 0.75
        max_output_change: null
      gamma9_tsp-x_grad:
        batch_size: 64
        learning_rate: 0.06
        decay: one_cycle
        beta:
        - 4.0
        - 25.0
        softplus: false
        lead_in: 0.8
        boost: 6.0
        mixing: 0.0
        batch_statistics: true
        mixed_precision: true
        path_steps: null
        relative_steps: true
        kl_weight: 0.01
        variant: gamma9_tsp
        method: x_grad
        recipe: relative
        kind: probabilities
        projected: true
        gamma: 9.0
        steps: 600
        length: 0.75
        max_output_change: null
      gamma9_tsp-intgrad:
        batch_size: 64
        learning_rate: 0.06
        decay: one_cycle
        beta:
        - 4.0
        - 25.0
        softplus: false
        lead_in: 0.8
        boost: 6.0
        mixing: 0.0
        batch_statistics: true
        mixed_precision: true
        path_steps: null
        relative_steps: true
        kl_weight: 0.01
        variant: gamma9_tsp
        method: intgrad
        recipe: relative
        kind: probabilities
        projected: true
        gamma: 9.0
        steps: 600
        length: 0.75
        max_output_change: null
      gamma9_tsp-lrp:
        batch_size: 64
        learning_rate: 0.06
        decay: one_cycle
        beta:
        - 4.0
        - 25.0
        softplus: false
        lead_in: 0.8
        boost: 6.0
        mixing: 0.0
        batch_statistics: true
        mixed_precision: true
        path_steps: null
        relative_steps: true
        kl_weight: 0.01
        variant: gamma9_tsp
        method: lrp
        recipe: relative
        kind: probabilities
        projected: true
        gamma: 9.0
        steps: 600
        length: 0.75
        max_output_change: null
      logits-gradient:
        batch_size: 64
        learning_rate: 0.06
        decay: one_cycle
        beta:
        - 4.0
        - 25.0
        softplus: false
        lead_in: 0.8
        boost: 6.0
        mixing: 0.0
        batch_statistics: true
        mixed_precision: true
        path_steps: null
        relative_steps: true
        kl_weight: 0.01
        variant: logits
        method: gradient
        recipe: relative
        kind: logits
        projected: false
        gamma: 4000.0
        steps: 600
        length: 1.0
        max_output_change: null
      shift-gradient:
        batch_size: 64
        learning_rate: 0.06
        decay: one_cycle
        beta:
        - 4.0
        - 25.0
        softplus: false
        lead_in: 0.8
        boost: 6.0
        mixing: 0.0
        batch_statistics: true
        mixed_precision: true
        path_steps: null
        relative_steps: true
        kl_weight: 0.01
        variant: shift
        method: gradient
        recipe: relative
        kind: shift
        projected: false
        gamma: 4.0
        steps: 600
        length: 1.0
        max_output_change: null
  mnist:
    methods:
    - gradient
    - x_grad
    - intgrad
    - lrp
    explainers:
      gradient: {}
      x_grad: {}
      intgrad:
        steps: 32
      lrp: {}
    data:
      validation_images: 1000
      train_images: null
      test_images: null
    model:
      architecture: lenet
      arguments: {}
      width: 1.0
    training:
      epochs: 6.0
      batch_size: 64
      learning_rate: 0.04
      momentum: 0.9
      weight_decay: 0.0
      decay: one_cycle
      crop_padding: 0
      mirror: false
    target:
      all: '42'
      per_class: {}
    tangent:
      estimator: hyperplane
      dim: 30
      energy: 0.8
      max_dim: 128
      curve_images: 1000
      neighbours: 200
      within_class: false
      train_images: null
      shard_images: 5000
    autoencoder:
      hidden: 128
      residual: 32
      codes: 512
      code_size: 64
      epochs: 3.0
      batch_size: 32
      learning_rate: 0.001
      max_error: 0.2
      min_perplexity: 8.0
    evaluation:
      split: test
      images: 1000
    flipping:
      images: 500
      steps: 20
      fraction: 0.5
    defences:
      aimed: {}
      train_images: null
      images: 500
    sweeps:
      gamma: {}
      dim: []
      neighbours: []
      variants:
      - plain
    attacks:
      plain-gradient:
        batch_size: 64
        learning_rate: 0.06
        decay: one_cycle
        beta:
        - 4.0
        - 25.0
        softplus: false
        lead_in: 0.8
        boost: 6.0
        mixing: 0.0
        batch_statistics: true
        mixed_precision: true
        path_steps: null
        relative_steps: true
        kl_weight: 0.01
        variant: plain
        method: gradient
        recipe: relative
        kind: probabilities
        projected: false
        gamma: 4.0
        steps: 600
        length: 1.5
        max_output_change: null
      plain-x_grad:
        batch_size: 64
        learning_rate: 0.06
        decay: one_cycle
        beta:
        - 4.0
        - 25.0
        softplus: false
        lead_in: 0.8
        boost: 6.0
        mixing: 0.0
        batch_statistics: true
        mixed_precision: true
        path_steps: null
        relative_steps: true
        kl_weight: 0.01
        variant: plain
        method: x_grad
        recipe: relative
        kind: probabilities
        projected: false
        gamma: 4.0
        steps: 600
        length: 1.5
        max_output_change: null
      plain-intgrad:
        batch_size: 64
        learning_rate: 0.06
        decay: one_cycle
        beta:
        - 4.0
        - 25.0
        softplus: false
        lead_in: 0.8
        boost: 6.0
        mixing: 0.0
        batch_statistics: true
        mixed_precision: true
        path_steps: null
        relative_steps: true
        kl_weight: 0.01
        variant: plain
        method: intgrad
        recipe: relative
        kind: probabilities
        projected: false
        gamma: 4.0
        steps: 600
        length: 1.5
        max_output_change: null
      plain-lrp:
        batch_size: 64
        learning_rate: 0.06
        decay: one_cycle
        beta:
        - 4.0
        - 25.0
        softplus: false
        lead_in: 0.8
        boost: 6.0
        mixing: 0.0
        batch_statistics: true
        mixed_precision: true
        path_steps: null
        relative_steps: true
        kl_weight: 0.01
        variant: plain
        method: lrp
        recipe: relative
        kind: probabilities
        projected: false
        gamma: 4.0
        steps: 600
        length: 1.5
        max_output_change: null
      tsp-gradient:
        batch_size: 64
        learning_rate: 0.06
        decay: one_cycle
        beta:
        - 4.0
        - 25.0
        softplus: false
        lead_in: 0.8
        boost: 6.0
        mixing: 0.0
        batch_statistics: true
        mixed_precision: true
        path_steps: null
        relative_steps: true
        kl_weight: 0.01
        variant: tsp
        method: gradient
        recipe: relative
        kind: probabilities
        projected: true
        gamma: 4.0
        steps: 600
        length: 1.5
        max_output_change: null
      tsp-x_grad:
        batch_size: 64
        learning_rate: 0.06
        decay: one_cycle
        beta:
        - 4.0
        - 25.0
        softplus: false
        lead_in: 0.8
        boost: 6.0
        mixing: 0.0
        batch_statistics: true
        mixed_precision: true
        path_steps: null
        relative_steps: true
        kl_weight: 0.01
        variant: tsp
        method: x_grad
        recipe: relative
        kind: probabilities
        projected: true
        gamma: 4.0
        steps: 600
        length: 1.5
        max_output_change: null
      tsp-intgrad:
        batch_size: 64
        learning_rate: 0.06
        decay: one_cycle
        beta:
        - 4.0
        - 25.0
        softplus: false
        lead_in: 0.8
        boost: 6.0
        mixing: 0.0
        batch_statistics: true
        mixed_precision: true
        path_steps: null
        relative_steps: true
        kl_weight: 0.01
        variant: tsp
        method: intgrad
        recipe: relative
        kind: probabilities
        projected: true
        gamma: 4.0
        steps: 600
        length: 1.5
        max_output_change: null
      tsp-lrp:
        batch_size: 64
        learning_rate: 0.06
        decay: one_cycle
        beta:
        - 4.0
        - 25.0
        softplus: false
        lead_in: 0.8
        boost: 6.0
        mixing: 0.0
        batch_statistics: true
        mixed_precision: true
        path_steps: null
        relative_steps: true
        kl_weight: 0.01
        variant: tsp
        method: lrp
        recipe: relative
        kind: probabilities
        projected: true
        gamma: 4.0
        steps: 600
        length: 1.5
        max_output_change: null
  cifar10:
    methods:
    - gradient
    - x_grad
    - intgrad
    - lrp
    explainers:
      gradient: {}
      x_grad: {}
      intgrad:
        steps: 32
      lrp: {}
    data:
      validation_images: 1000
      train_images: null
      test_images: null
    model:
      architecture: vgg16
      arguments: {}
      width: 0.25
    training:
      epochs: 13.0
      batch_size: 64
      learning_rate: 0.05
      momentum: 0.9
      weight_decay: 0.0002
      decay: one_cycle
      crop_padding: 2
      mirror: true
    target:
      all: '42'
      per_class: {}
    tangent:
      estimator: autoencoder
      dim: auto
      energy: 0.8
      max_dim: 128
      curve_images: 32
      neighbours: 200
      within_class: false
      train_images: 5000
      shard_images: 500
    autoencoder:
      hidden: 64
      residual: 16
      codes: 512
      code_size: 32
      epochs: 3.0
      batch_size: 32
      learning_rate: 0.001
      max_error: 0.2
      min_perplexity: 8.0
    evaluation:
      split: test
      images: 500
    flipping:
      images: 200
      steps: 10
      fraction: 0.5
    defences:
      aimed: {}
      train_images: null
      images: 500
    sweeps:
      gamma: {}
      dim: []
      neighbours: []
      variants:
      - plain
    attacks:
      plain-gradient:
        batch_size: 32
        learning_rate: 0.04
        decay: one_cycle
        beta:
        - 6.0
        - 25.0
        softplus: false
        lead_in: 0.8
        boost: 3.0
        mixing: 0.0
        batch_statistics: true
        mixed_precision: true
        path_steps: null
        relative_steps: true
        kl_weight: 0.01
        variant: plain
        method: gradient
        recipe: relative (modified)
        kind: probabilities
        projected: false
        gamma: 24.0
        steps: 800
        length: 1.5
        max_output_change: null
      plain-x_grad:
        batch_size: 32
        learning_rate: 0.04
        decay: one_cycle
        beta:
        - 6.0
        - 25.0
        softplus: false
        lead_in: 0.8
        boost: 3.0
        mixing: 0.0
        batch_statistics: true
        mixed_precision: true
        path_steps: null
        relative_steps: true
        kl_weight: 0.01
        variant: plain
        method: x_grad
        recipe: relative (modified)
        kind: probabilities
        projected: false
        gamma: 24.0
        steps: 800
        length: 1.0
        max_output_change: null
      plain-intgrad:
        batch_size: 32
        learning_rate: 0.04
        decay: one_cycle
        beta:
        - 6.0
        - 25.0
        softplus: false
        lead_in: 0.8
        boost: 3.0
        mixing: 0.0
        batch_statistics: true
        mixed_precision: true
        path_steps: null
        relative_steps: true
        kl_weight: 0.01
        variant: plain
        method: intgrad
        recipe: relative (modified)
        kind: probabilities
        projected: false
        gamma: 24.0
        steps: 800
        length: 1.0
        max_output_change: null
      plain-lrp:
        batch_size: 32
        learning_rate: 0.04
        decay: one_cycle
        beta:
        - 6.0
        - 25.0
        softplus: false
        lead_in: 0.0
        boost: 3.0
        mixing: 0.0
        batch_statistics: true
        mixed_precision: true
        path_steps: null
        relative_steps: true
        kl_weight: 0.01
        variant: plain
        method: lrp
        recipe: relative (modified)
        kind: probabilities
        projected: false
        gamma: 200.0
        steps: 800
        length: 1.0
        max_output_change: null
      tsp-gradient:
        batch_size: 32
        learning_rate: 0.04
        decay: one_cycle
        beta:
        - 6.0
        - 25.0
        softplus: false
        lead_in: 0.8
        boost: 3.0
        mixing: 0.0
        batch_statistics: true
        mixed_precision: true
        path_steps: null
        relative_steps: true
        kl_weight: 0.01
        variant: tsp
        method: gradient
        recipe: relative (modified)
        kind: probabilities
        projected: true
        gamma: 24.0
        steps: 800
        length: 1.5
        max_output_change: null
      tsp-x_grad:
        batch_size: 32
        learning_rate: 0.04
        decay: one_cycle
        beta:
        - 6.0
        - 25.0
        softplus: false
        lead_in: 0.8
        boost: 3.0
        mixing: 0.0
        batch_statistics: true
        mixed_precision: true
        path_steps: null
        relative_steps: true
        kl_weight: 0.01
        variant: tsp
        method: x_grad
        recipe: relative (modified)
        kind: probabilities
        projected: true
        gamma: 24.0
        steps: 800
        length: 1.0
        max_output_change: null
      tsp-intgrad:
        batch_size: 32
        learning_rate: 0.04
        decay: one_cycle
        beta:
        - 6.0
        - 25.0
        softplus: false
        lead_in: 0.8
        boost: 3.0
        mixing: 0.0
        batch_statistics: true
        mixed_precision: true
        path_steps: null
        relative_steps: true
        kl_weight: 0.01
        variant: tsp
        method: intgrad
        recipe: relative (modified)
        kind: probabilities
        projected: true
        gamma: 24.0
        steps: 800
        length: 1.0
        max_output_change: null
      tsp-lrp:
        batch_size: 32
        learning_rate: 0.04
        decay: one_cycle
        beta:
        - 6.0
        - 25.0
        softplus: false
        lead_in: 0.0
        boost: 3.0
        mixing: 0.0
        batch_statistics: true
        mixed_precision: true
        path_steps: null
        relative_steps: true
        kl_weight: 0.01
        variant: tsp
        method: lrp
        recipe: relative (modified)
        kind: probabilities
        projected: true
        gamma: 200.0
        steps: 800
        length: 1.0
        max_output_change: null
per_modality:
  ecg:
    networks:
    - invariant
    - augmented
    - plain
    train_examples: 20000
    padding: 0
    width: 1.0
    epochs: 100.0
    batch_size: 64
    learning_rate: 0.005
    explainers:
    - gradient
    - x_grad
    - intgrad
    - lrp
    - lrp_epsilon
    - deeplift
    - intgrad_example
    - gradient_shap
    - ablation
    - occlusion
    - permutation
    - counterfactual
    - influence
    - tracin
    - similarity
    - similarity_early
    - simplex
    - simplex_early
    - cav
    - cav_early
    - car
    - car_early
    inputs: 32
    perturbed_inputs: 8
    elements: 140
    examples: 100
    path_steps: 16
    averaging:
      explainers:
      - intgrad_example
      - simplex_early
      inputs: 8
      elements: 8
      most: 140
    attack_steps: 0
  fashion_mnist:
    networks:
    - invariant
    - augmented
    - plain
    train_examples: 20000
    padding: 2
    width: 1.0
    epochs: 4.0
    batch_size: 64
    learning_rate: 0.005
    explainers:
    - gradient
    - x_grad
    - intgrad
    - lrp
    - lrp_epsilon
    - deeplift
    - intgrad_example
    - gradient_shap
    - ablation
    - occlusion
    - permutation
    - counterfactual
    - influence
    - tracin
    - similarity
    - similarity_early
    - simplex
    - simplex_early
    - cav
    - cav_early
    - car
    - car_early
    inputs: 64
    perturbed_inputs: 8
    elements: 16
    examples: 100
    path_steps: 16
    averaging:
      explainers:
      - intgrad_example
      - simplex_early
      inputs: 8
      elements: 8
      most: 32
    attack_steps: 1000
  cifar10:
    networks:
    - invariant
    train_examples: 20000
    padding: 0
    width: 1.0
    epochs: 4.0
    batch_size: 64
    learning_rate: 0.005
    explainers:
    - gradient
    - x_grad
    - intgrad
    - lrp
    - lrp_epsilon
    - deeplift
    - intgrad_example
    - gradient_shap
    - ablation
    - occlusion
    - permutation
    - counterfactual
    - influence
    - tracin
    - similarity
    - similarity_early
    - simplex
    - simplex_early
    - cav
    - cav_early
    - car
    - car_early
    inputs: 64
    perturbed_inputs: 8
    elements: 16
    examples: 100
    path_steps: 16
    averaging:
      explainers:
      - intgrad_example
      - simplex_early
      inputs: 8
      elements: 8
      most: 32
    attack_steps: 1000
  mutagenicity:
    networks:
    - invariant
    train_examples: 20000
    padding: 0
    width: 1.0
    epochs: 30.0
    batch_size: 64
    learning_rate: 0.005
    explainers:
    - gradient
    - x_grad
    - intgrad
    - lrp
    - lrp_epsilon
    - deeplift
    - intgrad_example
    - gradient_shap
    - ablation
    - occlusion
    - permutation
    - counterfactual
    - influence
    - tracin
    - similarity
    - similarity_early
    - simplex
    - simplex_early
    - cav
    - cav_early
    - car
    - car_early
    inputs: 64
    perturbed_inputs: 8
    elements: 16
    examples: 100
    path_steps: 16
    averaging:
      explainers:
      - intgrad_example
      - simplex_early
      inputs: 8
      elements: 8
      most: 32
    attack_steps: 0
  mnist_points:
    networks:
    - invariant
    train_examples: 20000
    padding: 0
    width: 1.0
    epochs: 4.0
    batch_size: 64
    learning_rate: 0.005
    explainers:
    - gradient
    - x_grad
    - intgrad
    - lrp
    - lrp_epsilon
    - deeplift
    - intgrad_example
    - gradient_shap
    - ablation
    - occlusion
    - permutation
    - counterfactual
    - influence
    - tracin
    - similarity
    - similarity_early
    - simplex
    - simplex_early
    - cav
    - cav_early
    - car
    - car_early
    inputs: 64
    perturbed_inputs: 8
    elements: 16
    examples: 100
    path_steps: 16
    averaging:
      explainers:
      - intgrad_example
      - simplex_early
      inputs: 8
      elements: 8
      most: 32
    attack_steps: 0
