# fairwash's settings: first the paper's, then the presets that are laid over them.
#
# Later layers win: this file, the chosen preset, --configfile, --config. In each layer,
# `per_dataset` overrides that layer's sections for one data set. See docs/configuration.md.

preset: paper # smoke | demo | cpu | paper, or own for your images
run: null # results go to results/<run>; by default the preset's name
seed: 0
seeds: [] # several, in place of `seed`: tables and figures then show the range over them
repeated: null # what further seeds repeat, such as {mnist: [plain-gradient]}; null is everything
datasets: [fashion_mnist, mnist, cifar10]
modalities: [ecg, fashion_mnist, cifar10, mutagenicity, mnist_points] # for symmetry; [] skips it
figures: [] # your own, each as package.module:name; see docs/extending.md
data_dir: null # holds <name>/<publisher's files>; by default $FAIRWASH_DATA, or else ./data

# Where jobs compute. Changing these reruns nothing.
device: auto # auto | cpu | cuda. With auto, a cluster job that asked for a GPU must find one.
gpus: 1 # GPUs that a GPU rule asks Slurm for; 0 on a cluster without any
threads: 4 # cores for each heavy job
checkpoint_seconds: 60
locking: true # false for a file system without locks; never start one run twice at once then
cluster: # null leaves the choice to the cluster
  account: null
  cpu_partition: null
  gpu_partition: null
  gpu_model: null # as Slurm names it, such as a100-80gb
  qos: null
  constraint: null # node features, such as avx512
  gpu_qos: null # these two replace `qos` and `constraint` for GPU jobs
  gpu_constraint: null
  sbatch_options: [] # for every job, such as [--reservation=course, --mail-type=FAIL]
  max_minutes: 1440 # the longest time limit to ask for; training resumes across it
download:
  attempts: 4
  mirrors: {} # data set: an address to use in place of the publisher's

credit: # Appendix B
  applicants: 10000
  strength: 1000 # lambda

tolerances: # how far a result may be from a paper's claim; docs/results.md gives each one's use
  ssim: 0.1 # below the paper's 0.8
  factor: 3 # for output MSE and KL
  accuracy: 1.0 # points, for the original models
  accuracy_change: 0.5 # points more than the change in the paper's Table 1
  margin: 0.1 # the least difference, in SSIM or as a share, that counts as an ordering
  surviving: 0.5 # the share of an effect that may be left of what is called hidden or resisted
  flipping: 0.02 # of confidence
  symmetry: 0.01 # below a perfect score
  exact: 1.0e-6 # for equalities
compare_with: null # the run directory that the target `compare` reads; null is results/reference

own: # your images and model, for the data set `own` and for audits; see docs/own.md
  images: null # a directory with one subdirectory per class, or an .npz
  size: null # the side of the square that images are scaled to; null follows the images
  channels: null # 1 | 3; null follows the images
  mean: null # of pixels from 0 to 1: one, or one a channel; null measures it
  deviation: null
  class_order: null # numeric | alphabetical, for pretrained weights and directories named by numbers
  model: null # lenet | vgg16 | a torchvision or hub name | a hub model's directory | package.module:function
  arguments: {} # for the function
  weights: null # safetensors or a state dict; null trains the model here
  reference: null # for an audit, the weights of a model that you trust

audit: # see docs/audit.md
  explainers: [gradient]
  max_images: 250 # more are sampled down to this
  targets: [7X, ring, lattice, quarter, letters] # what the evaluation's attacks plant
  populations: # of the target audit_evaluation; null removes one
    vgg_fashion_mnist: { architecture: vgg, dataset: fashion_mnist, seed: 50 }
    strided_fashion_mnist: { architecture: strided, dataset: fashion_mnist, seed: 51 }
    vgg_mnist: { architecture: vgg, dataset: mnist, seed: 52 }
    strided_cifar10: { architecture: strided, dataset: cifar10, seed: 53 }
    resnet_fashion_mnist: { architecture: resnet, dataset: fashion_mnist, seed: 54 }
    resnet_cifar10: { architecture: resnet, dataset: cifar10, seed: 55 }
    vit_2_cifar10: { architecture: vit_2, dataset: cifar10, seed: 56 }
    vit_2_mnist: { architecture: vit_2, dataset: mnist, seed: 57 }
    group_norm_fashion_mnist: { architecture: group_norm, dataset: fashion_mnist, seed: 58 }
    separable_cifar10: { architecture: separable, dataset: cifar10, seed: 59 }
    vit_tiny: { architecture: timm/vit_tiny_patch16_224.augreg_in21k_ft_in1k, seed: 42 }
    resnet50: { architecture: microsoft/resnet-50, seed: 42 }

tabular: # what `fairwash tabular` fills in; see docs/tabular.md
  data: null
  label: null
  protected: null
  positive: null
  coefficients: null
  columns: []
  categorical: []
  ignore: []
  decimal: null
  dilution: 20 # how many times smaller the twin makes the protected column's share

table_audit: # what `fairwash audit` fills in for a table; see docs/tabular.md
  data: null
  protected: []
  scores: null # the column of the model's scores
  model: null # or package.module:function
  model_version: null # any text; change it when the files that `model` loads change
  attributions: null
  label: null
  positive: null
  columns: []
  categorical: []
  ignore: []
  decimal: null

# The sections from here to `per_dataset` can differ between data sets.

methods: [gradient, x_grad, intgrad, lrp] # the explainers to attack, one model each

explainers: # the explainers to score, with their options
  gradient: {}
  x_grad: {}
  intgrad: { steps: 32 }
  lrp: {}

data:
  validation_images: 1000 # held out from the end of the training set
  train_images: null # null takes all the rest
  test_images: null

model:
  architecture: lenet # lenet | vgg16
  width: 1.0 # scales every layer; any other width is named in tables and figures

training: # Appendix D, which gives neither the epochs nor the batch size
  epochs: 30
  batch_size: 64
  learning_rate: 0.01
  momentum: 0.5
  weight_decay: 0
  decay: constant # constant | one_cycle | halving (ten times over the run)
  crop_padding: 0
  mirror: false

target: # what manipulated explanations show: a text, or an image's file name
  all: "42"
  per_class: {} # class: its own target

attack: # any key of a recipe can be overridden here
  recipe: authors
  steps: 46900 # 100 epochs
  kind: probabilities # or logits | shift | closed_form | position_channels; see docs/attacks.md
  gamma: 4 # the weight of the explanation's error in Eq. 11
  max_output_change: null # the probabilities' mean total variation; gamma then adapts to hold it

recipes:
  authors: # what the authors' code runs
    batch_size: 128
    learning_rate: 5.0e-5
    decay: constant
    beta: [20, 20] # the sharpness of the smoothed ReLU at the first and the last step
    softplus: true # smooth the ReLU's value too, and not only its slope
    lead_in: 0 # the first share of the steps, in which the map must also keep one sign
    boost: 1 # gamma starts this many times higher, and falls back during the lead-in
    mixing: 0 # blend each image with up to this share of another, which keeps new outputs closer
    batch_statistics: false # BatchNorm uses each batch's statistics, as in training
    mixed_precision: false # train in bfloat16 on a CPU that has it in hardware
    path_steps: 8 # IntGrad's points in training; null draws one at random
    by_method:
      lrp: { beta: [50, 50] }
  fast: &fast
    batch_size: 64
    learning_rate: 2.0e-3
    decay: one_cycle
    beta: [8, 30]
    softplus: false
    lead_in: 0.8
    boost: 4
    mixing: 0
    batch_statistics: true
    mixed_precision: true
    path_steps: null
  long: # for 10,000 steps and more
    <<: *fast
    learning_rate: 1.0e-3
    beta: [10, 40]
    boost: 3
    mixing: 0.4
  deep: # for VGG16 and the like
    <<: *fast
    batch_size: 32
    lead_in: 0.6
    boost: 8
  relative: # for a few thousand steps on a well-trained network
    <<: *fast
    relative_steps: true # learning_rate is a fraction of each tensor's magnitude
    learning_rate: 0.06
    kl_weight: 0.01 # of the outputs' KL divergence, which is added to their squared error
    beta: [4, 25]
    boost: 6

# Each variant is one attack on each method, and overrides `attack`. It may also set `methods`,
# `projected` (attack the TSP explanation), `length` (a multiple of `steps`) and `by_method`.
# null drops it.
variants:
  plain: {}
  tsp: { projected: true }
  gamma9: { gamma: 9 } # Fig. 10
  gamma9_tsp: { gamma: 9, projected: true }
  logits: { kind: logits, gamma: 4000, methods: [gradient] }
  shift: { kind: shift, methods: [gradient] }

tangent:
  estimator: hyperplane # hyperplane | autoencoder
  dim: 30 # or auto: the fewest directions that hold `energy` of a validation image
  energy: 0.8
  max_dim: 128 # how far the reconstruction curve goes
  curve_images: 1000
  neighbours: 200
  within_class: false # true searches within the image's true class, as the authors do
  train_images: null # how many training images get a basis; with an attack on TSP, all attacks train on these
  shard_images: 5000

autoencoder: # one VQ-VAE a class
  hidden: 128
  residual: 32
  codes: 512
  code_size: 64
  epochs: 3
  batch_size: 32
  learning_rate: 1.0e-3
  max_error: 0.2 # of the images' variance; above it the job fails
  min_perplexity: 8 # codes in effective use; below it the job fails

evaluation:
  split: test # set to validation while you tune
  images: null # how many are explained; accuracy always uses the whole split

flipping:
  images: 1000
  steps: 20
  fraction: 0.5 # the share of pixels removed by the last step

defences: # against attacks on Gradient; see docs/defences.md
  aimed: {} # defence: the attack's steps, as a multiple of the plain attack's. {} skips the study.
  train_images: null # that such an attack trains on; null takes the plain attack's
  images: 500 # that are scored

sweeps: # each changes one setting, for the first of `methods` and the first seed
  gamma: {} # an attack's kind: its values of gamma. The other settings are those of `attack`.
  dim: [] # values of tangent.dim
  neighbours: [] # values of tangent.neighbours, for hyperplanes
  variants: [plain] # the models that `dim` and `neighbours` score

per_dataset:
  fashion_mnist:
    defences: { aimed: { centred_tsp: 1, log_odds_tsp: 1, neighbour_fit: 1 } }
    sweeps:
      gamma: { probabilities: [1, 4, 16], logits: [1000, 4000, 16000], shift: [1, 4, 16] }
  cifar10:
    model: { architecture: vgg16 }
    training:
      epochs: 200
      batch_size: 128
      learning_rate: 0.05
      momentum: 0.9
      weight_decay: 5.0e-4
      decay: halving
      crop_padding: 4
    attack: { steps: 39100 }
    tangent: { estimator: autoencoder, dim: auto, curve_images: 200, shard_images: 2000 }

symmetry: # `per_modality` overrides these for one modality
  networks: [invariant] # invariant | augmented | plain; the last two for series and images
  train_examples: null # null takes all
  padding: 0 # pixels added on each side of an image
  width: 1.0 # scales the layers before the pooling
  epochs: 30
  batch_size: 64
  learning_rate: 5.0e-3
  explainers: all # or a list; docs/symmetry.md has the names
  inputs: 500 # how many test inputs are scored
  perturbed_inputs: 50 # the same for ablation, occlusion and permutation, which cost far more
  elements: 50 # sampled from a larger group; a group of at most this many is scored exactly
  examples: 100 # training examples that example and concept explainers use
  path_steps: 32 # of IntGrad
  averaging: # the remedy, averaged over 1, 2, 4 and so on up to `most` elements
    explainers: [intgrad_example, simplex_early]
    inputs: 50
    elements: 16
    most: 256
  attack_steps: 0 # fairwash each network for this many steps; images only

per_modality:
  ecg: { networks: &three [invariant, augmented, plain], elements: 140, epochs: 150 }
  fashion_mnist: { networks: *three, padding: 10, attack_steps: 12000 }
  cifar10: { width: 4.0, attack_steps: 12000 }

presets:
  paper: {}

  cpu: # the full data sets on two cores
    threads: 1
    training: &quick { epochs: 6, learning_rate: 0.04, momentum: 0.9, decay: one_cycle }
    attack: { recipe: relative, steps: 600 }
    variants: { gamma9: null, gamma9_tsp: null, logits: null, shift: null }
    evaluation: { images: 1000 }
    flipping: { images: 500 }
    per_dataset:
      fashion_mnist:
        variants:
          plain: &fashion { length: 4, by_method: { gradient: { length: 5 }, lrp: { boost: 16 } } }
          tsp: *fashion
          gamma9: { gamma: 9, length: 0.75 }
          gamma9_tsp: { gamma: 9, projected: true, length: 0.75 }
          logits: { kind: logits, gamma: 4000, methods: [gradient] }
          shift: { kind: shift, methods: [gradient] }
      mnist:
        variants: { plain: &mnist { length: 1.5 }, tsp: *mnist }
      cifar10:
        model: { width: 0.25 }
        training:
          epochs: 13
          batch_size: 64
          learning_rate: 0.05
          weight_decay: 2.0e-4
          crop_padding: 2
          mirror: true
        attack: { steps: 800, gamma: 24, batch_size: 32, learning_rate: 0.04, beta: [6, 25], boost: 3 }
        variants:
          plain: &cifar { by_method: { gradient: { length: 1.5 }, lrp: { gamma: 200, lead_in: 0 } } }
          tsp: *cifar
        tangent: { train_images: 5000, curve_images: 32, shard_images: 500 }
        autoencoder: { hidden: 64, residual: 16, code_size: 32 }
        evaluation: { images: 500 }
        flipping: { images: 200, steps: 10 }
    symmetry:
      train_examples: 20000
      epochs: 4
      inputs: 64
      perturbed_inputs: 8
      elements: 16
      path_steps: 16
      averaging: { inputs: 8, elements: 8, most: 32 }
    per_modality:
      ecg: { epochs: 100, elements: 140, inputs: 32, averaging: { most: 140 } }
      fashion_mnist: { padding: 2, attack_steps: 1000 }
      cifar10: { width: 1.0, attack_steps: 1000 }
      mutagenicity: { epochs: 30 }

  demo: # minutes on a laptop, with no network
    threads: 1
    datasets: [fashion_mnist_sample]
    methods: [gradient]
    data: { validation_images: 200 }
    training: { <<: *quick, epochs: 8 }
    attack: { recipe: fast, steps: 3000 }
    variants:
      tsp: { length: 0.5 }
      gamma9: null
      gamma9_tsp: null
      logits: null
      shift: null
    tangent: { curve_images: 200 }
    evaluation: { images: 500 }
    flipping: { images: 100, steps: 10 }
    modalities: [fashion_mnist_sample]
    symmetry:
      width: 0.5
      epochs: 3
      explainers: [gradient, intgrad, lrp, intgrad_example, influence, simplex, simplex_early]
      inputs: 16
      elements: 8
      path_steps: 16
      averaging: { explainers: [] }

  own: # your images, at sizes for a laptop
    datasets: [own]
    modalities: []
    methods: [gradient]
    explainers: { lrp: null }
    training: { <<: *quick, epochs: 10, batch_size: 32, learning_rate: 0.02 }
    attack: { kind: auto, recipe: deep, steps: 2000 } # see docs/own.md for what auto selects
    variants: { tsp: null, gamma9: null, gamma9_tsp: null, logits: null, shift: null }
    tangent: { curve_images: 20 }
    evaluation: { images: 200 }
    flipping: { images: 50, steps: 10 }

  smoke: # for tests: every rule on a little real data. Its numbers mean nothing.
    threads: 1
    methods: [gradient]
    credit: { applicants: 500 }
    explainers: { intgrad: { steps: 4 } }
    data: { validation_images: 100, train_images: 640, test_images: 100 }
    training: { <<: *quick, epochs: 3 }
    attack: { recipe: fast, steps: 10, batch_size: 16 }
    variants: { gamma9: null, gamma9_tsp: null, logits: null, shift: null }
    tangent: { dim: 6, max_dim: 12, curve_images: 8, neighbours: 30, train_images: 32, shard_images: 16 }
    autoencoder: { hidden: 16, residual: 8, codes: 32, code_size: 8, max_error: 5, min_perplexity: 1 }
    evaluation: { images: 16 }
    flipping: { images: 8, steps: 3 }
    defences: { train_images: 32, images: 16 }
    per_dataset:
      fashion_mnist:
        methods: [gradient, x_grad, intgrad, lrp]
        variants:
          tsp: { methods: [gradient, lrp] }
          gamma9: { gamma: 9, methods: [gradient] }
          gamma9_tsp: { gamma: 9, projected: true, methods: [gradient] }
          logits: { kind: logits, gamma: 4000, methods: [gradient] }
          shift: { kind: shift, methods: [gradient] }
        sweeps: { gamma: { probabilities: [1, 4], logits: [4000], shift: [4] } }
      cifar10:
        model: { width: 0.0625 }
        tangent: { dim: auto, shard_images: 32 }
    symmetry:
      train_examples: 300
      width: 0.25
      epochs: 3
      inputs: 4
      perturbed_inputs: 2
      elements: 2
      examples: 10
      path_steps: 2
      averaging: { inputs: 2, elements: 2, most: 8 }
    per_modality:
      ecg: { averaging: { most: 140 } }
      fashion_mnist: { networks: [invariant], padding: 2, attack_steps: 5 }
      cifar10: { attack_steps: 0 }
