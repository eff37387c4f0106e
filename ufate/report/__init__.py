"""Tables and figures. No torch."""
