"""What pairs of trials show, before any rule is applied."""
