"""One loop, one budget, one ledger and one verdict. Private, like all that starts with `_`."""
