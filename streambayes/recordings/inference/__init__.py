"""What a table's cells mean: its header, the role of each column, the label and the order of the rows."""
