"""The embedder and the cross-encoder."""
