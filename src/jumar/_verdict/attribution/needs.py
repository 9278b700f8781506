"""Which pieces need which, as far as the trials that failed show."""

import itertools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

Subset = frozenset[int]


@dataclass(frozen=True)
class Needs:
    rules: frozenset[tuple[int, int]] = frozenset()
    """Each is a piece, and one that it needs."""

    @classmethod
    def explaining(
        cls,
        size: int,
        ran: Sequence[Subset],
        failed: Sequence[Subset],
        kinship: Callable[[int, int], int],
    ) -> "Needs":
        """Few rules that account for every failure, and that no trial which ran has broken."""

        def breaks(subset: Subset, rule: tuple[int, int]) -> bool:
            return rule[0] in subset and rule[1] not in subset

        pairs = itertools.permutations(range(size), 2) if failed else ()
        possible = [rule for rule in pairs if not any(breaks(subset, rule) for subset in ran)]
        rules, left = set(), [*failed]
        while counts := {r: n for r in possible if (n := sum(breaks(s, r) for s in left))}:
            rules.add(best := max(counts, key=lambda rule: (counts[rule], kinship(*rule))))
            left = [subset for subset in left if not breaks(subset, best)]
        return cls(frozenset(rules))

    def with_needed(self, pieces: Iterable[int]) -> Subset:
        return _closed(frozenset(pieces), self.rules)

    def with_users(self, pieces: Iterable[int]) -> Subset:
        return _closed(frozenset(pieces), frozenset((b, a) for a, b in self.rules))


def _closed(pieces: Subset, rules: frozenset[tuple[int, int]]) -> Subset:
    more = pieces | {to for of, to in rules if of in pieces}
    return pieces if more == pieces else _closed(more, rules)
