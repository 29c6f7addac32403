"""Repository tooling: keep notebook pairs in sync, execute them and build the site."""
