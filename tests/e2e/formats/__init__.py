"""Parquet, ORC and JSON, checked against PyArrow, Spark and the public test files of both formats."""
