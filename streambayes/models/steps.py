"""The layout of the arrays that the engine takes and fills, and the range of what they may hold."""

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

# The columns of `made`. Those from 4 to HEAD are the caller's, and the probabilities start at HEAD.
PREDICTION = 0
"""The likeliest class's code, or -1 while nothing is learned."""
KNOWN = 1
"""How many class codes the prediction covers."""
RARITY = 2
"""The chance that an ordinary reading is at least this odd. It is never below 1 / (readings learned + 1)."""
ODDNESS = 3
"""The distance from the nearest class, from 0 to 1. Ordinary readings are near 0.5."""
HEAD = 8
