"""What cells mean. A column is typed whole, since `1.234` and `01/02/24` can be read only beside their neighbours."""
