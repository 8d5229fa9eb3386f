"""parquet_query.py QUERY...: prints the rows of each DuckDB query, with a space between fields."""

import sys

import duckdb

connection = duckdb.connect(config={"autoinstall_known_extensions": False})
for query in sys.argv[1:]:
    for row in connection.execute(query).fetchall():
        print(*row)
