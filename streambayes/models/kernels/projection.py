"""How a model of many features hands a few directions to its Gaussian views.

A full covariance costs features² for each class. So a model that has more than `NARROW` numeric features is *wide*: its
factor view projects each reading on `DIRECTIONS` principal directions, and the Gaussian views work on those
coordinates. The directions move as the model learns. Each time, this struct says how the new coordinates follow from
the old ones. When a model becomes wide, the old coordinates are the features themselves.
"""

from streambayes.compiled.structs import Struct, part, real, reals, whole
from streambayes.models.kernels.sample import Sample

NARROW = 64
DIRECTIONS = 24


class Projection(Struct):
    wide = whole()
    coordinates = part(Sample)
    """The projected reading."""
    distance = real(stored=False)
    """The reading's squared distance from its class in all features, scaled so that 1 is usual."""

    moved = whole(stored=False)
    """Whether the directions have changed in this refresh. The rest holds only then."""
    old_size = whole(stored=False)
    old_means = reals("held", "old", stored=False)
    """Of each class."""
    new_means = reals("held", "directions", stored=False)
    mapping = reals("directions", "old", stored=False)
    """From a deviation in the old coordinates to the expected one in the new."""
    unexplained = reals("directions", "directions", stored=False)
    """The covariance of what that leaves out."""
    mass = real(stored=False)
    """The most weight that a view's scatters keep."""
    halfway = reals("directions", "old", stored=False)
    """Scratch."""
