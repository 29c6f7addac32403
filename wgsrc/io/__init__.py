"""Any source to a node table and an edge table, and one call that builds the `Graph` from those.

The route of a CSV file, from `files.read_graph`:

1. `sources` selects the reader for a format, and `storage` decompresses and decodes the file.
2. `delimited` splits the text into `lines`, as `sources` does with a sheet. `layout` finds the
   header and the footer in those, and `adjacency` converts edges that are not stored as a row each.
3. `endpoints` finds the edges' two columns, and `ids` the node column that they refer to.
   `features` joins a second table or a JSON file.
4. `build` makes the `Graph`, with `edge_attributes` and the `splits` that the tables hold.

`networks` (NetworkX and its formats) and `pyg` (PyTorch Geometric) give `build` the same `tables`;
`convert.as_graph` is their entry point.
"""
