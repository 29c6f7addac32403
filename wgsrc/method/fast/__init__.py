"""The results of the stages in `wgsrc.method`, with shared products, chunking and threads."""
