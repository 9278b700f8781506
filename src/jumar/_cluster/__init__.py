"""Trials on the nodes of a Ray cluster. Imported only for --ray."""
