"""The plosives and vowels of Huang and Er 2013 in the usual phone alphabets."""

import re
from collections.abc import Collection

PLOSIVES = ("p", "b", "t", "d", "k", "g")
VOWELS = ("aa", "ii", "o", "uu", "e")  # by MOCHA-TIMIT's names
PAUSES = ("sil", "sp", "spn", "pau", "h#", "epi", "<p:>", "breath", "#", "_", "-", "")

_MOCHA = {name: name for name in (*PLOSIVES, *VOWELS)} | {"a": "aa"}  # its i and u are the lax vowels
_ARPABET = {name: name for name in PLOSIVES} | {"aa": "aa", "iy": "ii", "ao": "o", "uw": "uu", "ux": "uu", "eh": "e"}
_SPELLINGS = {"g": "ɡ ɟ", "k": "c", "aa": "a ɑ A", "ii": "i", "o": "ɒ ɔ O Q", "uu": "u ʉ", "e": "ɛ E"}
_IPA_OR_SAMPA = _MOCHA | _ARPABET | {each: name for name, own in _SPELLINGS.items() for each in own.split()}
_ONLY_MOCHA = {"ii", "uu", "oo", "@@", "breath"}
_LONG_VOWELS = {"aa", "ii", "uu", "oo", "ae", "ah", "ao", "eh", "er", "ey", "ih", "iy", "ow", "uh", "uw"}
_MARKS = re.compile(r"[ʰʲʷʼ̚ːˑˈˌ:']|_h$|(?<=[A-Za-z]{2})[012]$")  # aspiration, length, stress and the like


def paper_phones(labels: Collection[str]) -> dict[str, str]:
    """The paper's name of each of one corpus's `labels` that has one.

    Letter case counts, as it must in SAMPA, unless all labels are capitals and show ARPAbet's or MOCHA's vowels.
    """
    bare = {label: _MARKS.sub("", label) for label in labels if label.lower() not in PAUSES}
    if all(each == each.upper() for each in bare.values()) and {x.lower() for x in bare.values()} & _LONG_VOWELS:
        bare = {label: each.lower() for label, each in bare.items()}
    names = _MOCHA if _ONLY_MOCHA & {*bare.values(), *labels} else _IPA_OR_SAMPA
    return {label: names[each] for label, each in bare.items() if each in names}
