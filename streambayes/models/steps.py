"""The layout of the arrays that the engine takes, and the range of what they may hold."""

LARGEST = 1e150
"""A larger number cannot be learned: its square would overflow."""
LIGHTEST, HEAVIEST = 1e-100, 1e15
"""Of a weight that is not 0."""

# The columns of `steps`: which row of `values`, which class, and what to do.
ROW, LABEL, OPERATIONS = range(3)

# The bits of OPERATIONS, done in this order. Higher bits are the caller's.
PREDICT = 1
LEARN = 2
REMEMBERED = 4
"""With LEARN: the row's memo holds the prediction that was really made."""
