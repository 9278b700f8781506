"""Seeds that a program fixes: which there are, and which of them trials redraw."""
