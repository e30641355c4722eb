"""The layout of the arrays that the engine takes, and the range of what they may hold."""

LARGEST = 1e150
"""A larger number cannot be learned: its square would overflow."""
LIGHTEST, HEAVIEST = 1e-100, 1e15
"""Of a weight that is not 0."""

# The columns of `steps`: which row of `values`, which class, and what to do.
ROW, LABEL, OPERATIONS = range(3)

# The bits of OPERATIONS, done in this order. Those from 8 to 128 are the caller's.
PREDICT = 1
LEARN = 2
REMEMBERED = 4
"""With LEARN: the row's memo holds the prediction that was really made."""
LATE = 256
"""With PREDICT: labels come late, so the last reading learned need not resemble this one."""
ONE_SIDED = 512
"""With LEARN: the sample teaches only the lasting views. With UNLEARN: it did."""
BELT_SHARES = 1024
"""With LEARN: the class shares learn the row of probabilities, not the label. With UNLEARN: they did."""
UNLEARN = 2048
"""On its own: takes a sample out of the long memories. `idle` is then its age."""
UNLABELLED = 4096
"""On its own: the class is only a prediction, and the sample may teach its shape."""

# Learning gives a receipt, in higher bits, which goes with UNLEARN.
CLIPPED = 1 << 16
"""Shifted left by a view's index: that view held back some of the sample's numbers as outliers."""
MISS, MISS_STEPS = 1 << 48, 1023
"""Times a whole number of steps: the probability that the model gave to other classes."""
ALL_CLIPPED = MISS - CLIPPED
RECEIPT = ALL_CLIPPED | MISS * MISS_STEPS
