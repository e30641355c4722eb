"""The river classifiers, their statistics and their kernels. Nothing here imports the rest of the package."""
