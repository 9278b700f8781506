"""One module for each form that past results come in. `reading.py` chooses among them."""
