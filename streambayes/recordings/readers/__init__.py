"""From the bytes of each file format to tables of cells."""
