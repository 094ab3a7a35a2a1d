"""FashionMNIST under every cyclic shift of the padded image."""

from fairwash.pipeline.datasets.fashion_mnist import SOURCE
from fairwash.pipeline.symmetry.modalities._images import shifted_garments

MODALITY = shifted_garments("fashion_mnist", SOURCE)
