"""A result as sentences, a page and figures. It computes no result itself."""
