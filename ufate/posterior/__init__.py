"""The posterior p(y, s | x), from which the tight data-space curve follows. No torch."""
