"""Finding the place that was meant."""

import re
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from agent_core.text.passages import fold
from agent_core.tools.result import ToolError

SECONDS = 86_400  # how long a place is cached

_REGIONS = """AL Alabama, AK Alaska, AZ Arizona, AR Arkansas, CA California, CO Colorado, CT Connecticut, DE Delaware,
DC District of Columbia, DC Washington DC, FL Florida, GA Georgia, HI Hawaii, ID Idaho, IL Illinois, IN Indiana,
IA Iowa, KS Kansas, KY Kentucky, LA Louisiana, ME Maine, MD Maryland, MA Massachusetts, MI Michigan, MN Minnesota,
MS Mississippi, MO Missouri, MT Montana, NE Nebraska, NV Nevada, NH New Hampshire, NJ New Jersey, NM New Mexico,
NY New York, NC North Carolina, ND North Dakota, OH Ohio, OK Oklahoma, OR Oregon, PA Pennsylvania, RI Rhode Island,
SC South Carolina, SD South Dakota, TN Tennessee, TX Texas, UT Utah, VT Vermont, VA Virginia, WA Washington,
WV West Virginia, WI Wisconsin, WY Wyoming, AB Alberta, BC British Columbia, MB Manitoba, NB New Brunswick,
NL Newfoundland and Labrador, NS Nova Scotia, ON Ontario, PE Prince Edward Island, QC Quebec, SK Saskatchewan,
NSW New South Wales, QLD Queensland, SA South Australia, TAS Tasmania, VIC Victoria, WA Western Australia"""
_COUNTRIES = """GB United Kingdom, GB UK, GB Great Britain, GB Britain, US USA, US America, US United States of America,
AE UAE, KR Korea, NL Holland, NL The Netherlands, CZ Czechia, TR Türkiye"""


@dataclass(frozen=True, slots=True)
class Locality:
    name: str
    latitude: float
    longitude: float
    region: str = ""
    country_code: str = ""
    country: str = ""
    district: str = ""
    population: int = 0

    @property
    def label(self) -> str:
        country = self.country or next((name for code, name in _countries() if code == self.country_code), "")
        return ", ".join(dict.fromkeys(filter(None, (self.name, self.region, country))))

    def lies_in(self, area: str) -> bool:
        names = [self.region, self.district, self.country, self.country_code]
        names += [code for code, name in _pairs(_REGIONS) if _words(name) == _words(self.region)]
        names += [name for code, name in _countries() if code == self.country_code]
        return _words(area) in map(_words, filter(None, names))


Search = Callable[[str, str], Awaitable[list[Locality]]]  # takes a name, and an area that may be empty


async def find(text: str, search: Search) -> Locality:
    """Find the place that the text names, or raise `ToolError`.

    A region or country in the text must match, so "Paris, Texas" never gives Paris in France.
    """
    namesakes: list[Locality] = []
    for name, areas in _readings(text):
        for hint in dict.fromkeys((*areas[:1], "")):
            found = await search(name, hint)
            namesakes = namesakes or found
            if within := [place for place in found if all(map(place.lies_in, areas))]:
                return max((place for place in within if place.name == within[0].name), key=lambda p: p.population)
    if namesakes:
        labels = "; ".join(dict.fromkeys(place.label for place in namesakes[:4]))
        raise ToolError(f"Found no such place in that area. If one of these was meant, call again with it: {labels}")
    raise ToolError("Found no such place. Check the spelling, or give the nearest town as “Town, Country”.")


def country_code(area: str) -> str:
    return next((code for code, name in _countries() if _words(area) in (_words(name), _words(code))), "")


def region_code(area: str) -> str:
    return next((code for code, name in _pairs(_REGIONS) if _words(area) in (_words(name), _words(code))), "")


def _readings(text: str) -> Iterator[tuple[str, list[str]]]:
    """Yield each way to split the text into a place's name and the areas that it lies in."""
    parts = [" ".join(part.split()) for part in re.split(r"[,;()，/]", text.strip(" ?!")) if part.strip()]
    name, *areas = parts or [""]
    yield name, areas
    words = name.split()
    for cut in range(len(words) - 1, max(len(words) - 4, 0), -1):
        yield " ".join(words[:cut]), [" ".join(words[cut:]), *areas]
        if len(words) - cut == 2:
            yield " ".join(words[:cut]), [*words[cut:], *areas]


def _words(name: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", fold(name).replace(".", ""))) - {"and", "the"}


@cache
def _pairs(table: str) -> tuple[tuple[str, str], ...]:
    return tuple(re.findall(r"([A-Z]+) ([^,]+)", table))


@cache
def _countries() -> tuple[tuple[str, str], ...]:
    table = files("tzdata.zoneinfo").joinpath("iso3166.tab").read_text(encoding="utf-8")
    ours = _pairs(_COUNTRIES)
    return (ours[0], *re.findall(r"^([A-Z]{2})\t(.+)", table, re.MULTILINE), *ours[1:])
