"""The image sets: their files, checksums and mirrors, and what the shipped extract holds.

The *extract* is the part of these sets that comes with the package, so that the default
experiments need no network.

The Snakefile imports this module, so it uses the standard library only.
"""

from dataclasses import dataclass
from math import prod

PIXELS = 28 * 28


@dataclass(frozen=True)
class IdxFile:
    """A file as published. `name` has no `.gz`, and `sha256` is of the decompressed bytes.

    Where that sum is not known, `gzip_sha256` is the sum of the publisher's own `.gz`.
    """

    name: str
    shape: tuple[int, ...]
    sha256: str | None = None
    gzip_sha256: str | None = None

    @property
    def size(self) -> int:
        """The number of bytes after decompression."""
        return 4 + 4 * len(self.shape) + prod(self.shape)


@dataclass(frozen=True)
class PublishedSplit:
    """The training or the test files of a set, and how many images each class has in them."""

    images: IdxFile
    labels: IdxFile
    class_counts: tuple[int, ...]

    @property
    def files(self) -> tuple[IdxFile, IdxFile]:
        return self.images, self.labels


@dataclass(frozen=True)
class Dataset:
    title: str
    mirrors: tuple[str, ...]
    splits: dict[str, PublishedSplit]


def _named_as_mnist(
    prefix: str, images_sha256: str, labels_sha256: str, class_counts: tuple[int, ...]
) -> PublishedSplit:
    count = sum(class_counts)
    images = IdxFile(f"{prefix}-images-idx3-ubyte", (count, 28, 28), images_sha256)
    labels = IdxFile(f"{prefix}-labels-idx1-ubyte", (count,), labels_sha256)
    return PublishedSplit(images, labels, class_counts)


DATASETS: dict[str, Dataset] = {
    "mnist": Dataset(
        title="MNIST",
        mirrors=(
            "https://storage.googleapis.com/cvdf-datasets/mnist/",
            "https://ossci-datasets.s3.amazonaws.com/mnist/",
        ),
        splits={
            "train": _named_as_mnist(
                "train",
                "ba891046e6505d7aadcbbe25680a0738ad16aec93bde7f9b65e87a2fc25776db",
                "65a50cbbf4e906d70832878ad85ccda5333a97f0f4c3dd2ef09a8a9eef7101c5",
                class_counts=(5923, 6742, 5958, 6131, 5842, 5421, 5918, 6265, 5851, 5949),
            ),
            "test": _named_as_mnist(
                "t10k",
                "0fa7898d509279e482958e8ce81c8e77db3f2f8254e26661ceb7762c4d494ce7",
                "ff7bcfd416de33731a308c3f266cc351222c34898ecbeaf847f06e48f7ec33f2",
                class_counts=(980, 1135, 1032, 1010, 982, 892, 958, 1028, 974, 1009),
            ),
        },
    ),
    "fashion-mnist": Dataset(
        title="Fashion-MNIST",
        mirrors=(
            "https://raw.githubusercontent.com/zalandoresearch/fashion-mnist/master/data/fashion/",
            "http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/",
        ),
        splits={
            "train": _named_as_mnist(
                "train",
                "c59f468a2f672dc815687fe0f83887768d799fd8a3f3276145d20f83aa44d888",
                "bad3541b69d912435c50bb6ba87bec294ff4f6a2e1246121d8633921760443d9",
                class_counts=(6000,) * 10,
            ),
            "test": _named_as_mnist(
                "t10k",
                "5b4141f0afbad91edebe8549f8fcffe087ea10ca49f1dbef5c9a5cd8815ce37b",
                "0402a96d92fd2663957122ceb108a494c5af83dab82d92729df917d7dec38c34",
                class_counts=(1000,) * 10,
            ),
        },
    ),
    "kannada-mnist": Dataset(
        title="Kannada-MNIST",
        mirrors=(
            "https://raw.githubusercontent.com/vinayprabhu/Kannada_MNIST/"
            "f8390ece0c6990551e6f35189ccc42757bb29c43/data/output_tensors/MNIST_format/",
        ),
        splits={
            "train": PublishedSplit(
                IdxFile(
                    "X_kannada_MNIST_train-idx3-ubyte",
                    (60_000, 28, 28),
                    gzip_sha256="11785e1e0846a852266d5323a51c1b495c207ad2acbeaaaf108211163481b212",
                ),
                IdxFile(
                    "y_kannada_MNIST_train-idx1-ubyte",
                    (60_000,),
                    gzip_sha256="ef11e1d3e378fefbe78d4c9913dc9617c83fc5f9240b090121fcc335b5642201",
                ),
                class_counts=(6000,) * 10,
            ),
            "test": PublishedSplit(
                IdxFile(
                    "X_kannada_MNIST_test-idx3-ubyte",
                    (10_000, 28, 28),
                    "be3a7f7fd24b3eb62f28ab1e3f9e5a380738e87000f99417c14f94ca89616cf4",
                ),
                IdxFile(
                    "y_kannada_MNIST_test-idx1-ubyte",
                    (10_000,),
                    "2a4fb3eec0877aa3d4ab80d8f59374733af9b2b2966e8be0e50efe715f443a4d",
                ),
                class_counts=(1000,) * 10,
            ),
        },
    ),
}


@dataclass(frozen=True)
class Extract:
    """A file of the extract: all of a split's images of some classes."""

    name: str
    classes: tuple[int, ...]
    sha256: str


# Kannada-MNIST must stay out: its licence is not confirmed.
EXTRACTS = {
    ("mnist", "train"): Extract(
        "mnist-extract.idx.gz",
        tuple(range(10)),
        "5eaa0830355ec6f28574e9fa07f174b7b1070634b308d2853251acd839f20771",
    ),
    ("mnist", "test"): Extract(
        "mnist-test-extract.idx.gz",
        tuple(range(10)),
        "984d9907493709b83594051cd67bce0614c20147a41e09ca26e212689876b4fa",
    ),
    ("fashion-mnist", "train"): Extract(
        "fashion-mnist-extract.idx.gz",
        (5, 6, 8, 9),
        "297af80d2b123c245c0fc569e4566baf5e7ee9220cdfb9afc6d5cd4ce68595b9",
    ),
}
