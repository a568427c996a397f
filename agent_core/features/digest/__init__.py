"""The weekly digest that each admin gets by direct message."""
