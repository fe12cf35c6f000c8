"""Rows and cells, as every format yields them and every task reads them."""
