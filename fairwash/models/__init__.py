"""Network architectures, and the view of a network that explainers work on."""
