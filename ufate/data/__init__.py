"""One loader for each dataset, with downloads and images."""
