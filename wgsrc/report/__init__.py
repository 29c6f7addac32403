"""The diagnosis of a reader's graph, and the forms in which it is shown and saved."""
