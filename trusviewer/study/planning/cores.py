"""Finds a biopsy's cores again in an edited table. A reader's entry never moves by guess."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence

from trusviewer.domain.core import TARGET, Core, site_key
from trusviewer.study.planning.evidence import same_site
from trusviewer.study.rows import CoreRow, CoreValues


class CoreMatch:
    """Pairs stored cores with a table's rows, as far as that is certain."""

    def __init__(
        self, old: Sequence[CoreRow], new: Sequence[Core], framed: set[str], may_be_in_order: bool
    ) -> None:
        """`framed` holds the keys of the cores that have a frame, which is named by their id."""
        self._old, self._new = list(old), new
        self._values = [CoreValues.of(core) for core in new]
        self.pairs: dict[int, CoreRow] = {}
        """The stored core that each row matches, by the row's position in the biopsy, from 0."""
        self._doubted: set[int] = set()
        self._any_target = any(core.site == TARGET for core in old)
        self._by_id(framed)
        self._by_likeness(lambda values: values.track_lps)
        self._by_site(may_be_in_order)

    @property
    def unmatched(self) -> list[CoreRow]:
        taken = {core.id for core in self.pairs.values()}
        return [core for core in self._old if core.id not in taken]

    @property
    def free_rows(self) -> list[int]:
        return [n for n in range(len(self._new)) if n not in self.pairs]

    def candidates(self, core: CoreRow) -> list[int]:
        """Return the positions of the unmatched rows that an unmatched core might be."""
        position = self._old.index(core)
        return [
            n
            for n in self.free_rows
            if same_site(core.site, self._values[n].site)
            or (
                self._new[n].core_id.casefold() == core.name.casefold()
                and not self._new[n].numbered
            )
            or self._values[n][1:] == core.values[1:]
            or (n == position and len(self._old) == len(self._new))
        ]

    def pair_the_rest(self, cores: Sequence[CoreRow]) -> None:
        """Loosely pair cores that have no entries, where a mistake only alters the plan's words."""
        likenesses: list[Callable[[CoreValues], Hashable]] = [
            tuple,
            lambda values: (self._site(values), values[2:]),  # Only the grade has changed.
            self._site,
            lambda values: values[1:],
        ]
        for likeness in likenesses:
            for core in (each for each in cores if each in self.unmatched):
                same = (
                    n for n in self.free_rows if likeness(self._values[n]) == likeness(core.values)
                )
                if (n := next(same, None)) is not None:
                    self.pairs[n] = core

    def _site(self, values: CoreValues) -> str:
        targeted = self._any_target and same_site(TARGET, values.site)
        return TARGET if targeted else site_key(values.site)

    def _by_id(self, framed: set[str]) -> None:
        """Pair cores and rows that share an id, unless the rows seem to have been renumbered."""
        rows = {core.core_id.casefold(): n for n, core in enumerate(self._new) if not core.numbered}
        named = {c: rows.get(c.name.casefold()) for c in self._old if not c.numbered}
        displaced = [c for c, n in named.items() if n is None or self._values[n] != c.values]
        for core, n in named.items():
            if n is None:
                continue
            now = self._values[n]
            others = [other.values for other in displaced if other is not core]
            moved_site = not same_site(core.site, now.site) and any(
                o.site == now.site for o in others
            )
            if now == core.values or core.key in framed or not (now in others or moved_site):
                self.pairs[n] = core
            else:
                self._doubted.add(core.id)

    def _by_likeness(self, likeness: Callable[[CoreValues], Hashable]) -> None:
        """Pair a core and a row that are alike, if no other is like them."""
        cores, rows = defaultdict(list), defaultdict(list)
        for core in self.unmatched:
            cores[likeness(core.values)].append(core)
        for n in self.free_rows:
            rows[likeness(self._values[n])].append(n)
        for key, alike in cores.items():
            if key and len(alike) == len(rows[key]) == 1:
                self.pairs[rows[key][0]] = alike[0]

    def _by_site(self, may_be_in_order: bool) -> None:
        sites = [self._site(values) for values in self._values]
        # Only other sites can show that the rows have not been sorted.
        same_order = sites == [self._site(core.values) for core in self._old]
        in_order = may_be_in_order and same_order and len(set(sites)) > 1
        for site in dict.fromkeys(sites):
            cores = [core for core in self.unmatched if self._site(core.values) == site]
            rows = [n for n in self.free_rows if sites[n] == site]
            if not any(core.id in self._doubted for core in cores):
                self.pairs |= self._within_site(cores, rows, in_order)

    def _within_site(
        self, cores: list[CoreRow], rows: list[int], in_order: bool
    ) -> dict[int, CoreRow]:
        old, new = [c.values[1:] for c in cores], [self._values[n][1:] for n in rows]
        before, after = Counter(old), Counter(new)
        if len(cores) == len(rows):
            changed = [core for core, a, b in zip(cores, old, new, strict=True) if a != b]
            none_moved = len(cores) - len(changed) == (before & after).total()
            regraded = sum(
                core.grade not in (None, self._values[n].grade)
                for core, n in zip(cores, rows, strict=True)
            )
            one_of_unlike = len(changed) == 1 and len(before) == len(cores)
            if none_moved and (one_of_unlike or not changed or (in_order and regraded <= 1)):
                return dict(zip(rows, cores, strict=True))
        pairs: dict[int, CoreRow] = {}
        for values in (values for values in before if before[values] == after[values]):
            same_rows = (n for n, each in zip(rows, new, strict=True) if each == values)
            same_cores = (core for core, each in zip(cores, old, strict=True) if each == values)
            pairs |= dict(zip(same_rows, same_cores, strict=True))
        return pairs
